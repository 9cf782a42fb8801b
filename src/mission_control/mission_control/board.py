"""One machine's view of the tasks, and of how often anyone has finished each."""

from mission_control.tasks import Task, find_tasks, mission_tasks
from uav_core.equipment import Airframe
from uav_core.messages import Finds, Mission, Progress


class Board:
    def __init__(self, airframe: Airframe) -> None:
        self._airframe = airframe
        self.mission: Mission | None = None
        self.tasks: dict[int, Task] = {}
        self._planned: list[Task] = []
        self._finds: Finds | None = None
        self._passes: dict[tuple[int, int], int] = {}  # by mission and task; may precede the mission

    def start(self, mission: Mission) -> None:
        self.mission, self._planned = mission, mission_tasks(mission, self._airframe)
        self._list_tasks()

    def note_finds(self, finds: Finds) -> None:
        self._finds = finds
        self._list_tasks()

    def note_progress(self, progress: Progress) -> None:
        keys = zip(progress.mission.tolist(), progress.task.tolist(), strict=True)
        for key, passes in zip(keys, progress.passes.tolist(), strict=True):
            self._passes[key] = max(passes, self._passes.get(key, 0))

    def passes(self, task_id: int) -> int:
        return self._passes.get((self.mission.id, task_id), 0) if self.mission else 0

    def _list_tasks(self) -> None:
        found = find_tasks(self.mission, self._finds) if self.mission and self._finds else []
        self.tasks = {task.id: task for task in self._planned + found}
