"""What a configured node runs: the worker, and all that feeds it and follows from it."""

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Prior
from laser_ros.handover.fix import Fix
from laser_ros.ros.entities import Entities
from laser_ros.ros.filter_link import FilterLink
from laser_ros.ros.health import Health
from laser_ros.ros.lidars import Lidars
from laser_ros.ros.look_link import LookLink
from laser_ros.ros.map_sources import MapSources
from laser_ros.ros.operator import OperatorPoses
from laser_ros.ros.outputs import Outputs
from laser_ros.ros.parameters import Parameters
from laser_ros.ros.sensing import Sensing
from laser_ros.ros.tf_link import TfLink
from laser_ros.ros.worker import Answer, Worker


class Pipeline:
    """All its methods run on the executor's thread."""

    def __init__(self, entities: Entities, parameters: Parameters, health: Health) -> None:
        """Read the maps and start loading the model. Raises `LaserRosError` for a bad map."""
        self._parameters, self._health = parameters, health
        self._while_active = Entities(entities.node)
        self.link: FilterLink | TfLink | None = None
        self.look: LookLink | None = None
        self._seen: Answer | None = None
        notify = entities.signal(self._follow_worker)
        outputs = Outputs(entities, parameters.particles, health, notify)
        self._worker = Worker(parameters, health, outputs.prepare, notify)
        self._maps = MapSources(entities, parameters, self._worker, health)
        self._maps.on_new_floors = self._follow_worker
        self._maps.on_new_served_map = self._start_over
        self._worker.start()

    def activate(self) -> None:
        """Start reading the sensors and handing over."""
        entities, parameters = self._while_active, self._parameters
        sensing = Sensing(entities, parameters.rigs, self._worker, self._health)
        sensing.on_jump = self._forget
        lidars = Lidars(entities, sensing.assembler)
        if parameters.look_around:
            self.look = LookLink(entities, parameters, sensing, lidars, self._is_localized)
        if parameters.publish_tf:
            self.link = TfLink(entities, parameters, self._maps, sensing)
        elif parameters.seed:
            self.link = FilterLink(entities, parameters, self._maps, sensing.assembler, lidars)
        is_own = self.link.has_sent if isinstance(self.link, FilterLink) else lambda _: False
        OperatorPoses(entities, self._maps, sensing.assembler, is_own, self._start_from)

    def deactivate(self) -> None:
        """Stop both. The robot may move meanwhile, so the belief goes too."""
        if self.look:
            self.look.stop()
        self._while_active.close()
        self.link = self.look = None
        self._forget()

    def stop(self) -> None:
        """End the worker."""
        self.deactivate()
        self._worker.stop()

    def relocalize(self) -> None:
        """Forget everything, and seed again."""
        self._worker.start_from()
        self._follow_worker()
        self._start_over()
        if self.look:
            self.look.start_over()

    def seed(self) -> None:
        """Give the filter the present fix. Raises `LaserRosError` if that cannot be done."""
        if not isinstance(self.link, FilterLink):
            raise LaserRosError(
                "This node seeds no filter: see the parameters seed and publish_tf."
            )
        if not ((answer := self._worker.answer) and answer.estimate.localized):
            raise LaserRosError("There is no fix to seed from. Wait until the node is localized.")
        self.link.seed()

    def _is_localized(self) -> bool | None:
        """By this node or by a filter. None before the first answer."""
        if isinstance(self.link, FilterLink) and self.link.filter_has_pose:
            return True
        return answer.estimate.localized if (answer := self._worker.answer) else None

    def _start_from(self, prior: Prior | None) -> None:
        """An operator who agrees with the fix costs none of its evidence."""
        if isinstance(self.link, FilterLink):
            (self.link.see_operator if prior else self.link.see_blank)()
        if not prior:
            return
        answer, told = self._worker.answer, Fix(0, prior.hypothesis, prior.odom_from_base)
        if not (answer and answer.estimate.localized and answer.best.agrees_with(told)):
            self._worker.start_from(prior)
            self._follow_worker()

    def _forget(self) -> None:
        self._worker.forget()
        self._follow_worker()

    def _start_over(self) -> None:
        if self.link:
            self.link.start_over()

    def _follow_worker(self) -> None:
        answer, seen = self._worker.answer, self._seen
        self._seen = answer
        if self.link and answer is None and not self._worker.keeps_fix:
            self.link.forget()
        elif self.link and answer and answer is not seen:
            self.link.see(answer)
        self._worker.watching = bool(self.link and self.link.has_handed_over)
