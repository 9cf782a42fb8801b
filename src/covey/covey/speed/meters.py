"""Measures one case, in a process of its own: `python -m covey.speed.meters WORKLOAD SEED LIMIT_S SIZE...`.

A workload takes a `Trial`, makes its input, and gives `Work` for as long as it is asked. Only `Work.run` is
timed. Files go in the current folder, and what several cases share goes in its parent.
"""

import ctypes
import gc
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from statistics import median
from typing import Any, NamedTuple

import numpy as np

COVEY = (sys.executable, "-m", "covey")
RESULTS = "results.jsonl"
ENOUGH_S, MOST_REPEATS = 0.5, 100
# A child's peak memory counts its parent's, so commands are started by a parent that has next to none.
_LAUNCHER = """import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
open("used", "w").write(f"{used.ru_utime + used.ru_stime} {used.ru_maxrss * 1024e-6}")
sys.exit(status != 0)"""


class Trial(NamedTuple):
    size: int
    seed: int

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.size])


class Work(NamedTuple):
    run: Callable[[], Any] | list[str]  # a call, or the arguments of `covey`
    judge: Callable[[Any], str] = lambda result: ""  # says how good the call's result is
    server: int | None = None  # the process that does the work, if it is another


Works = Generator[Work]


def again(run: Callable[[], Any], judge: Callable[[Any], str] = lambda result: "") -> Works:
    while True:
        yield Work(run, judge)


def command(trial: Trial, *arguments: object) -> Works:
    while True:
        yield Work(list(map(str, arguments)))


@contextmanager
def serving(*arguments: str, **options: Any) -> Iterator[subprocess.Popen[str]]:
    from covey.runners.supervisor import die_with_parent  # with the whole stack, so only if it is needed

    with subprocess.Popen(arguments, text=True, preexec_fn=die_with_parent, **options) as server:
        try:
            yield server
        finally:
            server.terminate()


def _memory_mb(process: int, name: str) -> float:
    [size_kb] = re.findall(rf"{name}:\s+(\d+)", Path(f"/proc/{process}/status").read_text("utf-8"))
    return int(size_kb) * 1024e-6


def _sample(work: Work) -> tuple[dict[str, float], Any]:
    if isinstance(work.run, list):
        began_s = time.perf_counter()
        if subprocess.run([sys.executable, "-Sc", _LAUNCHER, *COVEY, *work.run]).returncode:
            sys.exit(f"covey {work.run[0]} failed.")
        wall_s, (cpu_s, peak_mb) = time.perf_counter() - began_s, map(float, Path("used").read_text().split())
        return {"cpu_s": cpu_s, "wall_s": wall_s, "peak_mb": peak_mb, "added_mb": peak_mb}, None
    process = work.server or os.getpid()
    clock = ~process << 3 | 2  # Linux's id for that process's CPU time
    Path(f"/proc/{process}/clear_refs").write_text("5")  # forgets the peak so far
    before_mb, began_s, began_cpu_s = (
        _memory_mb(process, "VmRSS"),
        time.perf_counter(),
        time.clock_gettime(clock),
    )
    result = work.run()
    cpu_s, wall_s = time.clock_gettime(clock) - began_cpu_s, time.perf_counter() - began_s
    peak_mb = _memory_mb(process, "VmHWM")
    return {"cpu_s": cpu_s, "wall_s": wall_s, "peak_mb": peak_mb, "added_mb": peak_mb - before_mb}, result


def measure(works: Works, warm_up: bool) -> dict[str, Any]:
    """The median times and the most memory."""
    samples: list[dict[str, float]] = []
    with closing(works):
        work = next(works)
        # Imports, kernels and connections are loaded once, except by a command.
        if work.server or (warm_up and callable(work.run)):
            _sample(work)
            work = next(works)
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # or the work would fit unseen in what has been freed
        while True:
            sample, result = _sample(work)
            if not samples:
                verdict = work.judge(result)
            del result
            samples.append(sample)
            if len(samples) == MOST_REPEATS or sum(each["cpu_s"] for each in samples) > ENOUGH_S:
                break
            work = next(works)
    summaries: dict[str, Any] = {"cpu_s": median, "wall_s": median, "peak_mb": max, "added_mb": max}
    figures = {name: round(of([each[name] for each in samples]), 6) for name, of in summaries.items()}
    return figures | {"repeats": len(samples), "result": verdict}


def main(workload: str, seed: str, limit_s: str, *sizes: str) -> None:
    name, *arguments = workload.split()
    make = resolve_name(f"covey.speed.{name}")
    for size in map(int, sizes):
        signal.alarm(int(limit_s))  # ends the process. A limit on CPU time would make its clock coarse.
        figures = measure(make(Trial(size, int(seed)), *arguments), warm_up=size == int(sizes[0]))
        with open(RESULTS, "a") as results:
            print(json.dumps({"size": size} | figures), file=results)


if __name__ == "__main__":
    main(*sys.argv[1:])
