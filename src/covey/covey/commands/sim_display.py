"""What `covey sim` shows: a bar on a terminal, a line now and then anywhere else, and the scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from covey.results.history import History
from covey.results.scores import Summary
from covey.results.survey import COUNT_COLUMNS, TRAFFIC_COLUMNS, count_rows, is_survey_alone, traffic_rows
from covey.scenario.loading import Plan

LINE_PERIOD_S = 60.0
MOST_ROWS, WIDEST_CELL = 40, 12


class SimDisplay:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._alerts_told = plan, 0
        self._history: History | None = None
        self._bar = Progress(
            TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), transient=True
        )
        self._bar.disable = not self._bar.console.is_terminal
        self._row = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> Self:
        for note in self._plan.notes:
            print(f"Note: {note}", flush=True)
        self._bar.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.__exit__(None, None, None)

    def show_progress(self, time_s: float, history: History) -> None:
        self._history, plan, bar, status = history, self._plan, self._bar, history.status
        done, total = (int((status.laps >= 1).sum()), len(status.task)) if status else (0, 0)
        flying = len(history.truths[-1].aircraft)
        line = f"{time_s:5.0f} s  {flying} flying  tasks {done}/{total}  {_results_so_far(plan, history)}"
        by_tasks = 0.0 if (plan.mission.order_laps != 1).any() else 0.9 * done / max(total, 1)
        bar.update(
            self._row, description=line, total=1.0, completed=max(by_tasks, time_s / plan.scenario.duration_s)
        )
        for alert in history.alerts[self._alerts_told :]:
            bar.console.print(
                f"{alert.stamp_ns / 1e9:5.0f} s  {alert.text}", markup=False, highlight=False, soft_wrap=True
            )
        self._alerts_told = len(history.alerts)
        if bar.disable and time_s and round(time_s) % LINE_PERIOD_S == 0:
            print(line, flush=True)

    def show_summary(self, summary: Summary, out: Path) -> None:
        closest_m, limit_m = summary.min_separation_m, summary.separation_limit_m
        closest = "" if closest_m is None else f"closest approach {closest_m:.1f} m (limit {limit_m:g}), "
        work = f"{summary.tasks_done} of {summary.tasks_total} tasks done; {summary.landed} aircraft landed."
        safety = f"{closest}{summary.fence_breaches} fence breaches."
        if self._history and is_survey_alone(mission := self._history.mission):
            _show_table(TRAFFIC_COLUMNS, traffic_rows(mission, self._history.flows), out / "traffic.csv")
            _show_table(COUNT_COLUMNS, count_rows(mission, self._history.flows), out / "counts.csv")
            print(f"{work}\n{safety.capitalize()}")
        else:
            print(f"Found {summary.found} of {summary.objects}, with {summary.false_finds} false; {work}")
            print(f"Mean GOSPA {summary.gospa:.1f} m, {safety}")
            if summary.formation_rms_m is not None:
                print(
                    f"Slot error {summary.formation_rms_m:.2f} m RMS, "
                    f"consensus error {summary.consensus_rms_m:.2f} m."
                )
            print(
                f"The map claims {summary.claimed_pod:.1%} detected, "
                f"with {summary.unsearched_m2 / 1e4:.1f} ha not searched."
                + " Ground too far below gets no credit."
                * bool(self._plan.low_ground)
            )
        print(f"{summary.sim_s:.0f} s simulated in {summary.cpu_s:.1f} s of CPU.")
        print(f"Report: {(out / 'report.html').resolve()}", flush=True)


def _results_so_far(plan: Plan, history: History) -> str:
    if not is_survey_alone(plan.mission):
        return f"finds {len(history.finds.id) if history.finds else 0}"
    observed = np.isfinite(history.flows.flow_per_s[:, 0]) if history.flows else np.empty(0, bool)
    return f"sections observed {observed.sum()}/{len(observed)}"


def _show_table(headings: Sequence[str], rows: Sequence[Sequence[Any]], path: Path) -> None:
    if rows:
        columns = (Column(heading, no_wrap=True, max_width=WIDEST_CELL) for heading in headings)
        table = Table(*columns, box=None, padding=(0, 2, 0, 0))
        for row in rows[:MOST_ROWS]:
            table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
        Console().print(table)
        print(f"{len(rows) - MOST_ROWS} more rows are in {path}.\n" if len(rows) > MOST_ROWS else "")
