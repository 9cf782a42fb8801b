"""`covey experiment`."""

import os
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer


def experiment(
    file: Annotated[Path, typer.Argument(help="An experiment's YAML file, or a manifest.")],
    out: Annotated[
        Path | None, typer.Option(help="For the results. By default, runs/ and the file's name.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="By default, one for each core.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of a Dask scheduler.")] = None,
) -> None:
    """Compare variants of a scenario over many paired runs. Run it again to go on where it stopped."""
    from covey.commands.outputs import say, with_progress
    from covey.experiments import records
    from covey.experiments.comparing import compare
    from covey.experiments.design import read_design
    from covey.experiments.flying import on_a_cluster, on_this_machine
    from covey.experiments.report import experiment_page, in_words, label, tally, trouble_with
    from uav_core.errors import RunError

    design = read_design(file)
    out, before = out or Path("runs", design.name), design.experiment.made_with
    if changed := [name for name in before if before[name] != design.made_with.get(name)]:
        say(f"Note: results may differ from this manifest's, since these have changed: {', '.join(changed)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with records.opened(out, design) as journal:
        records.write_manifest(out / records.MANIFEST, design)
        runs = list({run.key: run for run in design.runs if journal.wants(run)}.values())
        if kept := sum(not journal.wants(run) for run in design.runs):
            say(f"Keeping {kept:,} runs that were flown before.")
        cores = workers or len(os.sched_getaffinity(0))
        flown = on_a_cluster(design, runs, cluster) if cluster else on_this_machine(design, runs, cores)
        with suppress(KeyboardInterrupt), closing(flown):
            for run, row in with_progress(flown, f"{len(runs):,} runs", len(runs)):
                journal.add(run, row)
                if trouble := trouble_with(row):
                    say(f"{label(design, run.setting)}, seed {run.seed}: {trouble}")
        rows, comparisons = journal.rows, list(compare(design, journal.rows))
        records.write_table(out / records.TABLE, design, rows)
        (out / records.REPORT).write_text(experiment_page(design, rows, comparisons), "utf-8")
    for each in comparisons:
        difference = f"; difference {in_words(each.difference, '+')}, {each.verdict}" * bool(each.difference)
        if len(each.own.values):
            print(f"{each.score} of {label(design, each.setting)}: {in_words(each.own)}{difference}")
    print(f"{tally(design, rows)}\nReport: {(out / records.REPORT).resolve()}")
    if any(map(journal.wants, runs)):
        raise RunError("Some runs crashed or were not flown. The same command tries them again.")
