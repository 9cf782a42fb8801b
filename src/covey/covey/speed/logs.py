"""Writing and reading the log of a search."""

import pickle
from pathlib import Path

from covey.console.playback import Playback
from covey.results.flight_log import FlightLog
from covey.results.handover import write_handover
from covey.results.log_reading import LogReader
from covey.results.outcome import read_outcome
from covey.results.outputs import write_outputs
from covey.runners.lockstep import Lockstep
from covey.scenario.loading import Plan, as_overrides, load_plan
from covey.speed.meters import Trial, Works, again, command
from covey.speed.missions import LONG
from uav_core import topics
from uav_core.component import Topic


def _plan(trial: Trial) -> Plan:
    return load_plan("search", trial.seed, as_overrides(LONG | {"duration_s": trial.size}))


def flown(trial: Trial) -> Path:
    """The log, which is flown once for all cases."""
    out = Path(f"../flown-{trial.size}").resolve()
    if not (out / "history.pickle").exists():
        out.mkdir(exist_ok=True)
        (lockstep := Lockstep(_plan(trial), out)).run()
        (out / "history.pickle").write_bytes(pickle.dumps(lockstep.simulation.history))
    return out / "flight.mcap"


def write(trial: Trial) -> Works:
    known = [each for each in (*vars(topics).values(), *topics.CALLS.values()) if isinstance(each, Topic)]
    named, plan, path = {topic.name: topic for topic in known}, _plan(trial), Path("flight.mcap")
    entries = ((each, named[each.topic]) for each in LogReader(flown(trial)).entries())
    messages = [(each.namespace, topic, each.read(topic), each.time_ns) for each, topic in entries]

    def run() -> None:
        log = FlightLog(path, plan, "lockstep")
        for message in messages:
            log.write(*message)
        log.close()

    return again(run, lambda _: f"{len(messages):,} messages")


def report(trial: Trial) -> Works:
    """With the scores and the tables."""
    history = pickle.loads(flown(trial).with_name("history.pickle").read_bytes())
    return again(lambda: write_outputs(history, 1.0, None, Path()))


def export(trial: Trial) -> Works:
    log = flown(trial)
    return again(lambda: write_handover(read_outcome(log), Path()))


def export_command(trial: Trial) -> Works:
    return command(trial, "export", flown(trial), "--out=export")


def open_log(trial: Trial) -> Works:
    log = flown(trial)
    return again(lambda: Playback(log))


def rerun(trial: Trial) -> Works:
    return command(trial, "replay", flown(trial), "--rerun")
