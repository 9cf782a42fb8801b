"""What `covey sim` shows: a bar on a terminal, a line now and then anywhere else, and the scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from covey.results.history import History
from covey.results.scores import Summary
from covey.runners.simulation import OnProgress
from covey.scenario.loading import Plan
from uav_core.messages import Alert

LINE_PERIOD_S = 60.0


@contextmanager
def progress_display(plan: Plan) -> Iterator[OnProgress]:
    for note in plan.notes:
        print(f"Note: {note}", flush=True)
    bar = Progress(TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), transient=True)
    bar.disable = not bar.console.is_terminal
    row = bar.add_task("Starting", total=None)
    told: list[Alert] = []

    def show(time_s: float, history: History) -> None:
        status, finds = history.status, history.finds
        done, total = (int((status.laps >= 1).sum()), len(status.task)) if status else (0, 0)
        flying = len(history.truths[-1].aircraft)
        line = (
            f"{time_s:5.0f} s  {flying} flying  tasks {done}/{total}  finds {len(finds.id) if finds else 0}"
        )
        by_tasks = 0.0 if (plan.mission.order_laps != 1).any() else 0.9 * done / max(total, 1)
        bar.update(
            row, description=line, total=1.0, completed=max(by_tasks, time_s / plan.scenario.duration_s)
        )
        for alert in history.alerts[len(told) :]:
            told.append(alert)
            bar.console.print(
                f"{alert.stamp_ns / 1e9:5.0f} s  {alert.text}", markup=False, highlight=False, soft_wrap=True
            )
        if bar.disable and time_s and round(time_s) % LINE_PERIOD_S == 0:
            print(line, flush=True)

    with bar:
        yield show


def show_summary(summary: Summary, out: Path) -> None:
    closest_m, limit_m = summary.min_separation_m, summary.separation_limit_m
    closest = "" if closest_m is None else f"closest approach {closest_m:.1f} m (limit {limit_m:g}), "
    formation = ""
    if summary.formation_rms_m is not None:
        formation = f"Slot error {summary.formation_rms_m:.2f} m RMS, "
        formation += f"consensus error {summary.consensus_rms_m:.2f} m.\n"
    print(
        f"Found {summary.found} of {summary.objects}, with {summary.false_finds} false; "
        f"{summary.tasks_done} of {summary.tasks_total} tasks done; {summary.landed} aircraft landed.\n"
        f"Mean GOSPA {summary.gospa:.1f} m, {closest}{summary.fence_breaches} fence breaches.\n"
        f"{formation}"
        f"The map claims {summary.claimed_pod:.1%} detected, "
        f"with {summary.unsearched_m2 / 1e4:.1f} ha not searched.\n"
        f"{summary.sim_s:.0f} s simulated in {summary.cpu_s:.1f} s of CPU.\n"
        f"Report: {(out / 'report.html').resolve()}",
        flush=True,
    )
