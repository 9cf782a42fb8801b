"""The fleet that `covey console` flies: `python -m covey.console.simulated FOLDER`, with a plan as input."""

import pickle
import sys
from pathlib import Path

from covey.runners.lockstep import run_lockstep
from covey.runners.simulation import Attendance

if __name__ == "__main__":
    run_lockstep(pickle.load(sys.stdin.buffer), Path(sys.argv[1]), None, Attendance(1.0, scripted=False))
