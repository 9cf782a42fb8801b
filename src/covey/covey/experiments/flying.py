"""Flies runs on this machine's cores or on a Dask cluster. Each gives a row, however it ends."""

import multiprocessing
import os
import signal
import traceback
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from pathlib import Path
from typing import Any

from covey.experiments.design import Design, Run
from uav_core.errors import InputError

Row = dict[str, Any]
PATIENCE_S = 20  # for a cluster's scheduler, and then for a worker


def crashed(cause: str) -> Row:
    return {"status": "crashed", "failure": cause}


def fly(folder: Path, scenario: str, overrides: Sequence[str], seed: int) -> Row:
    from covey.runners.lockstep import Lockstep
    from covey.scenario.loading import load_plan

    try:
        os.chdir(folder)
        summary = Lockstep(load_plan(scenario, seed, overrides)).run()
    except InputError as error:  # such as terrain that is too high on this seed
        return crashed(str(error))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return crashed(f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})")
    scores = {name: value for name, value in asdict(summary).items() if not isinstance(value, list | tuple)}
    return scores | {"status": "failed" if summary.failure else "done"}


def _arguments(design: Design, run: Run) -> tuple[Path, str, Sequence[str], int]:
    return design.folder, design.experiment.scenario, run.setting.overrides, run.seed


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def on_this_machine(design: Design, runs: Sequence[Run], workers: int) -> Generator[tuple[Run, Row]]:
    """Each worker has a pool of its own, so that one that dies takes only its own run with it."""
    waiting, flying = deque(runs), dict[Future[Row], tuple[Run, ProcessPoolExecutor]]()

    def start(pool: ProcessPoolExecutor | None) -> None:
        pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _ignore_ctrl_c)
        try:
            future = pool.submit(fly, *_arguments(design, waiting[0]))
        except BrokenProcessPool:  # it died between two runs
            start(None)
        else:
            flying[future] = waiting.popleft(), pool

    try:
        for _ in range(min(workers, len(waiting))):
            start(None)
        while flying:
            future = wait(flying, return_when=FIRST_COMPLETED).done.pop()
            run, pool = flying.pop(future)
            has_died = isinstance(future.exception(), BrokenProcessPool)
            if has_died or not waiting:
                pool.shutdown()
            if waiting:
                start(None if has_died else pool)
            yield run, crashed("Its process died.") if has_died else future.result()
    finally:
        for child in multiprocessing.active_children():
            child.kill()


def on_a_cluster(design: Design, runs: Sequence[Run], address: str) -> Generator[tuple[Run, Row]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--cluster needs Dask. In Covey's folder, run: pip install '.[cluster]'") from None
    from covey.experiments.design import PACKAGES, source_checksum

    try:
        client = Client(address, timeout=PATIENCE_S)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {address}: no Dask scheduler answers there ({error}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE_S)
            sources = set(client.run(source_checksum, PACKAGES).values())
        except (TimeoutError, ImportError) as error:
            raise InputError(f"--cluster {address}: it needs workers that have Covey ({error}).") from None
        if sources != {design.made_with["source"]}:
            raise InputError(f"--cluster {address}: a worker has another version of Covey. Install this one.")
        flying = {client.submit(fly, *_arguments(design, run), pure=False): run for run in runs}
        for future in as_completed(flying):
            has_died = future.status != "finished"
            yield flying[future], crashed("Its worker died.") if has_died else future.result()
