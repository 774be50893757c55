"""When to seed a particle filter, and whether it is still right afterwards."""

import math
from collections.abc import Hashable, Set
from dataclasses import dataclass
from enum import Enum

from laser_ros.handover.fix import Fix, seed_from
from laser_ros.odometry import Odometry
from laser_ros.settings import DEFAULTS, Settings

_FRESH_S = 5.0
"""How long a fix may be used for a seed if no further answer comes."""
_SCAN_DELAY_NS = 1_000_000_000
"""The first scan that a filter uses after a seed may be stamped this much before it."""


class State(Enum):
    """How far the hand-over has come."""

    WAITING_FOR_FILTER = "waiting_for_filter"
    WAITING_FOR_FIX = "waiting_for_fix"
    SEEDING = "seeding"
    CONFIRMED = "confirmed"
    GAVE_UP = "gave_up"
    STOOD_DOWN = "stood_down"
    DISAGREEING = "disagreeing"


@dataclass(frozen=True)
class Policy:
    """The node's parameters of the same names. Times are in seconds."""

    seed_attempts: int = 5
    seed_timeout: float = 3.0
    disagreement_time: float = 10.0
    reseed: bool = False


class Seeder:
    """Tell it what happens, and send the seeds that `poll` returns. `now_s` is a steady clock."""

    def __init__(self, policy: Policy, settings: Settings = DEFAULTS) -> None:
        self._policy, self._settings = policy, settings
        self._listeners: Set[Hashable] = frozenset()
        self._filters: Set[Hashable] = frozenset()
        self._fix: Fix | None = None
        self._fix_s = self._sent_s = -math.inf
        self._seed: Fix | None = None
        """The last one sent, until it is confirmed."""
        self._filter_fix: Fix | None = None
        self._outcome: State | None = None
        self._disagreed_s = 0.0
        self._attempts = self.seeds_sent = 0

    @property
    def state(self) -> State:
        """For the diagnostics."""
        if self._disagreed_s >= self._policy.disagreement_time:
            return State.DISAGREEING
        if self._outcome:
            return self._outcome
        if not self._listeners:
            return State.WAITING_FOR_FILTER
        return State.SEEDING if self._fix else State.WAITING_FOR_FIX

    def start_over(self) -> None:
        """Seed the filter again, whatever has happened so far."""
        self._settle(None)
        self._attempts = 0

    def forget(self) -> None:
        """Drop the poses that were tied to the odometry, which has jumped."""
        self._fix = self._seed = self._filter_fix = None

    def see_graph(self, listeners: Set[Hashable], filters: Set[Hashable]) -> None:
        """Take the identities of those who read seeds, and of those who publish a filter's pose."""
        restarted = filters and self._filters and filters.isdisjoint(self._filters)
        # The attempts so far may have gone to a recorder, before the filter was there.
        newcomer = listeners - self._listeners and self._outcome in (None, State.GAVE_UP)
        if restarted or newcomer:
            self.start_over()
        self._listeners, self._filters = listeners, filters or self._filters

    def see_answer(self, fix: Fix | None, now_s: float) -> None:
        """Take the localizer's newest answer: None unless it is localized."""
        if fix and self._filter_fix and self._outcome:
            if self._filter_fix.agrees_with(fix):
                self._outcome, self._disagreed_s = State.CONFIRMED, 0.0
            elif self._fix:
                self._disagreed_s += (fix.stamp_ns - self._fix.stamp_ns) / 1e9
        self._fix, self._fix_s = fix, now_s
        # Never against an operator, nor after giving up, unless the filter has agreed since.
        may_reseed = self._policy.reseed and self._outcome is State.CONFIRMED
        if may_reseed and self.state is State.DISAGREEING:
            self.start_over()

    def see_filter(self, fix: Fix) -> None:
        """Take a pose that the filter has published."""
        self._filter_fix, seed = fix, self._seed
        if seed and fix.stamp_ns >= seed.stamp_ns - _SCAN_DELAY_NS and seed.agrees_with(fix):
            self._outcome, self._seed = State.CONFIRMED, None

    def see_operator(self) -> None:
        """Someone else has given the filter a pose."""
        self._settle(State.STOOD_DOWN)

    def poll(self, newest: Odometry | None, now_s: float) -> Fix | None:
        """The seed to send now, if there is one."""
        if self._outcome or (self._attempts and now_s < self._sent_s + self._policy.seed_timeout):
            return None
        if self._attempts >= self._policy.seed_attempts:
            self._outcome = State.GAVE_UP
            return None
        if now_s > self._fix_s + _FRESH_S:
            self._fix = None
        seed = self._fix and seed_from(self._fix, newest, self._settings)
        if not (self._listeners and seed):
            return None
        self._seed, self._sent_s = seed, now_s
        self._attempts += 1
        self.seeds_sent += 1
        return seed

    def _settle(self, outcome: State | None) -> None:
        self._outcome, self._disagreed_s = outcome, 0.0
        self._seed = self._filter_fix = None
