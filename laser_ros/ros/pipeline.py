"""What a configured node runs: the worker, and all that feeds it and follows from it."""

from laser_ros.estimate import Prior
from laser_ros.handover.fix import Fix
from laser_ros.ros.entities import Entities
from laser_ros.ros.filter_link import FilterLink
from laser_ros.ros.health import Health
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
        if parameters.publish_tf:
            self.link = TfLink(entities, parameters, self._maps, sensing)
        elif parameters.seed:
            self.link = FilterLink(entities, parameters, self._maps, sensing.assembler)
        is_own = self.link.has_sent if isinstance(self.link, FilterLink) else lambda _: False
        OperatorPoses(entities, self._maps, sensing.assembler, is_own, self._start_from)

    def deactivate(self) -> None:
        """Stop both. The robot may move meanwhile, so the belief goes too."""
        self._while_active.close()
        self.link = None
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

    def _start_from(self, prior: Prior) -> None:
        """An operator who agrees with the fix costs none of its evidence."""
        if isinstance(self.link, FilterLink):
            self.link.see_operator()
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
        if self.link and answer is None:
            self.link.forget()
        elif self.link and answer and answer is not seen:
            self.link.see(answer)
        self._worker.watching = bool(self.link and self.link.has_handed_over)
