"""Remembers the orbits that never saw their find, and says which finds have since turned up elsewhere."""

import math

from mission_control.tasks import Task
from uav_core.component import to_ns
from uav_core.messages import Finds

ELSEWHERE = 0.5  # of an orbit's radius


class Lookout:
    def __init__(self) -> None:
        self._seen_ns: dict[int, int] = {}  # by find
        self._unseen: dict[int, tuple[Task, int]] = {}  # each such orbit, and when it began

    def forget(self) -> None:
        self._unseen.clear()

    def note_flown(self, task: Task, now_ns: int) -> None:
        began_ns = now_ns - to_ns(task.order.duration_s)
        if self._seen_ns.get(task.id, began_ns) < began_ns:
            self._unseen[task.id] = task, began_ns

    def turned_up(self, finds: Finds) -> list[int]:
        """Each is judged once, by its first sighting since the orbit began."""
        self._seen_ns, gone = dict(zip(finds.id.tolist(), finds.seen_ns.tolist(), strict=True)), []
        for find, (task, began_ns) in list(self._unseen.items()):
            if self._seen_ns.get(find, -1) >= began_ns:
                del self._unseen[find]
                moved_m = math.dist(finds.position_m[finds.id == find][0], task.points_m[0])
                if moved_m > ELSEWHERE * task.order.radius_m:
                    gone.append(find)
        return gone
