"""When to seed a particle filter, and whether it is still right afterwards."""

import math
from collections.abc import Callable, Hashable, Set
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from laser_ros.handover.fix import Fix, seed_from
from laser_ros.odometry import Odometry
from laser_ros.settings import DEFAULTS, Settings

_FRESH_S = 5.0
"""How long a fix may be used for a seed if no further answer comes."""
_SCAN_DELAY_NS = 1_000_000_000
"""The first scan that a filter uses after a seed may be stamped this much before it."""
_OWN_UPDATES, _CONFIRMING = 10, 0.5
"""A filter repeats any seed at once, and then follows odometry for a while whatever its scans say.
It is confirmed by so many more poses in a row, within that multiple of the same pose."""
_SILENT_M, _SILENT_RAD = 1.5, 1.5
"""A filter that works has published a pose by then."""
_NO_SPREAD, _CLOSE = 1e-9, 0.25
"""A default or blank pose has no spread. Within that multiple of the same pose it may stay."""

Support = Callable[[Fix, Fix], bool | None]
"""Whether the newest scan fits the filter's pose about as well as the fix. None with no scan."""


class State(Enum):
    """How far the hand-over has come."""

    WAITING_FOR_FILTER = "waiting_for_filter"
    WAITING_FOR_FIX = "waiting_for_fix"
    SEEDING = "seeding"
    SEEDED = "seeded"
    CONFIRMED = "confirmed"
    LEFT_ALONE = "left_alone"
    GAVE_UP = "gave_up"
    STOOD_DOWN = "stood_down"
    DISAGREEING = "disagreeing"
    SILENT = "filter_silent"


@dataclass(frozen=True)
class Policy:
    """The node's parameters of the same names. Times are in seconds."""

    seed_attempts: int = 5
    seed_timeout: float = 3.0
    disagreement_time: float = 10.0
    reseed: bool = False


class Seeder:
    """Tell it what happens, and send the seeds that `poll` returns. `now_s` is a steady clock."""

    def __init__(self, policy: Policy, support: Support, settings: Settings = DEFAULTS) -> None:
        self._policy, self._support, self._settings = policy, support, settings
        self._listeners: Set[Hashable] = frozenset()
        self._filters: Set[Hashable] = frozenset()
        """All that there have been."""
        self._fix: Fix | None = None
        self._fix_s = self._sent_s = -math.inf
        self._seed: Fix | None = None
        """The last one sent, until it is confirmed."""
        self._filter_fix: Fix | None = None
        self._outcome: State | None = None
        self._must_seed = self._is_gone = self._has_moved_on = False
        self._disagreed_s = 0.0
        self._attempts = self._updates = self.seeds_sent = 0

    @property
    def state(self) -> State:
        """For the diagnostics."""
        if self._filter_fix and (self._is_gone or self._has_moved_on):
            return State.SILENT
        if self._disagreed_s >= self._policy.disagreement_time:
            return State.DISAGREEING
        if self._outcome:
            return self._outcome
        if not self._listeners:
            return State.WAITING_FOR_FILTER
        return State.SEEDING if self._fix else State.WAITING_FOR_FIX

    @property
    def filter_has_pose(self) -> bool:
        """Whether a filter has more than a default pose, and is not known to be wrong."""
        theirs = self._filter_fix
        return bool(theirs and _has_spread(theirs) and not self._must_seed)

    def start_over(self) -> None:
        """Seed the filter, whatever it says. A disagreement stands until the filter is right."""
        self._outcome, self._seed, self._must_seed, self._attempts = None, None, True, 0

    def forget(self) -> None:
        """Drop what was tied to the odometry, which may have jumped."""
        self._fix = self._seed = None
        self._filter_fix = self._filter_fix and replace(self._filter_fix, odom_from_base=None)

    def see_graph(self, listeners: Set[Hashable], filters: Set[Hashable]) -> None:
        """Take the identities of those who read seeds, and of those who publish a filter's pose."""
        # A killed filter lingers in the graph beside the new one.
        if self._filters and filters - self._filters:
            self.see_reset()
        # The attempts so far may have gone to a recorder, before the filter was there.
        elif listeners - self._listeners and self._outcome in (None, State.GAVE_UP):
            self._outcome, self._attempts = None, 0
        self._listeners, self._filters = listeners, self._filters | filters
        self._is_gone = not filters

    def see_answer(self, fix: Fix | None, now_s: float) -> None:
        """Take the localizer's newest answer: None unless it is localized."""
        if fix and self._filter_fix:
            if self._filter_fix.agrees_with(fix):
                self._disagreed_s = 0.0
                if self._outcome in (State.STOOD_DOWN, State.GAVE_UP):
                    self._outcome = State.CONFIRMED
            elif self._fix and self._outcome:
                self._disagreed_s += (fix.stamp_ns - self._fix.stamp_ns) / 1e9
        self._fix, self._fix_s = fix, now_s
        # Never against an operator, nor after giving up, unless the filter has agreed since.
        if self._is_reseeding and self._outcome in (State.SEEDED, State.CONFIRMED):
            self._outcome, self._seed, self._attempts = State.LEFT_ALONE, None, 0

    def see_filter(self, fix: Fix) -> None:
        """Take a pose that the filter has published."""
        before, self._filter_fix, seed = self._filter_fix, fix, self._seed
        if self._outcome is State.SEEDED:
            if before and fix.stamp_ns > before.stamp_ns and (ours := self._fix or seed):
                self._updates = self._updates + 1 if ours.agrees_with(fix, _CONFIRMING) else 0
            if self._updates >= _OWN_UPDATES:
                self._outcome, self._seed = State.CONFIRMED, None
        elif seed and fix.stamp_ns >= seed.stamp_ns - _SCAN_DELAY_NS and seed.agrees_with(fix):
            self._outcome, self._updates = State.SEEDED, 0
            self._must_seed, self._disagreed_s = False, 0.0
        self._has_moved_on = False

    def see_operator(self) -> None:
        """Someone else has given the filter a pose."""
        self.see_reset()
        self._outcome, self._must_seed = State.STOOD_DOWN, False

    def see_reset(self) -> None:
        """The filter has lost its pose, by a restart or by a blank seed."""
        self.start_over()
        self._filter_fix, self._disagreed_s = None, 0.0

    def poll(self, newest: Odometry | None, now_s: float) -> Fix | None:
        """The seed to send now, if there is one."""
        self._watch(newest)
        if self._outcome not in (None, State.LEFT_ALONE):
            return None
        if self._attempts and now_s < self._sent_s + self._policy.seed_timeout:
            return None
        if self._attempts >= self._policy.seed_attempts:
            self._outcome, self._must_seed = State.GAVE_UP, False
            return None
        if now_s > self._fix_s + _FRESH_S:
            self._fix = None
        seed = self._fix and seed_from(self._fix, newest, self._settings)
        if not (self._listeners and seed):
            return None
        self._outcome = None if self._must_seed else self._without_seed(seed)
        if self._outcome:
            return None
        self._seed, self._sent_s, self._must_seed = seed, now_s, True
        self._attempts += 1
        self.seeds_sent += 1
        return seed

    @property
    def _is_reseeding(self) -> bool:
        return self._policy.reseed and self.state is State.DISAGREEING

    def _without_seed(self, ours: Fix) -> State | None:
        """The outcome, if the filter is better off with the pose that it has."""
        if not (theirs := self._filter_fix):
            return None
        if theirs.agrees_with(ours, 1 if _has_spread(theirs) else _CLOSE):
            return State.CONFIRMED
        if not _has_spread(theirs):
            return None
        is_supported = self._support(theirs, ours)
        is_kept = not self._is_reseeding if is_supported is None else is_supported
        return State.LEFT_ALONE if is_kept else None

    def _watch(self, newest: Odometry | None) -> None:
        if not (newest and (theirs := self._filter_fix)):
            return
        # A filter publishes as it moves, so even an old pose of its own is nearly that of now.
        if theirs.odom_from_base is None:
            self._filter_fix = theirs = replace(theirs, odom_from_base=newest.odom_from_base)
        x, y, yaw = theirs.step_to(newest.odom_from_base)
        self._has_moved_on |= bool(math.hypot(x, y) > _SILENT_M or abs(yaw) > _SILENT_RAD)


def _has_spread(fix: Fix) -> bool:
    return bool(np.abs(fix.hypothesis.covariance).max() > _NO_SPREAD)
