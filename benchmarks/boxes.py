"""Measure `covey track` on real detections: MOT15 and KITTI's validation sequences. Prints Markdown tables.

    python benchmarks/boxes.py DATA [--method NAME]

DATA holds mot15/SEQUENCE/{det,gt}.txt, and kitti/ with det_pointrcnn_CLASS/, label/ and the sequence map.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

from covey.commands.tracking import track
from mot_tracker.boxes.files import Frames, read_kitti, read_mot
from mot_tracker.boxes.scoring import compare_kitti, compare_mot
from mot_tracker.metrics import IdentityScore, score_identities

SORT_MOTA = {"TUD-Campus": 62.7, "TUD-Stadtmitte": 71.7, "KITTI-17": 60.2, "Venice-2": 18.6}


def tracked(file: Path, format: str, method: str) -> tuple[Frames, float]:
    with tempfile.TemporaryDirectory() as folder:
        out, stats = Path(folder, "tracks.txt"), Path(folder, "stats.json")
        track(file, out, method=method, format=format, stats=stats)
        read = read_mot if format == "mot" else read_kitti
        return read(out, "tracks"), json.loads(stats.read_text())["ms_per_scan"]


def row(name: str, score: IdentityScore, ms: float) -> str:
    return f"| {name} | {score.mota:.1f} | {score.idf1:.1f} | {score.hota:.1f} | {ms:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", default="pmb")
    args = parser.parse_args()
    print("| Sequence | MOTA | IDF1 | HOTA | CPU ms a frame | SORT's MOTA |\n|---|---|---|---|---|---|")
    for name, sort in SORT_MOTA.items():
        folder = args.data / "mot15" / name
        tracks, ms = tracked(folder / "det.txt", "mot", args.method)
        score = score_identities(compare_mot(read_mot(folder / "gt.txt", "truth"), tracks))
        print(row(name, score, ms), sort, "|")
    kitti = args.data / "kitti"
    names = [line.split()[0] for line in (kitti / "evaluate_tracking.seqmap.val").read_text().splitlines()]
    print("\n| KITTI class | MOTA | IDF1 | HOTA | CPU ms a frame |\n|---|---|---|---|---|")
    for kind in ("Car", "Pedestrian"):
        runs = [tracked(kitti / f"det_pointrcnn_{kind}" / f"{n}.txt.gz", "kitti", args.method) for n in names]
        truths = [read_kitti(kitti / "label" / f"{name}.txt.gz", "truth") for name in names]
        pairs = [compare_kitti(truth, tracks, kind) for truth, (tracks, _) in zip(truths, runs, strict=True)]
        print(row(kind, score_identities(*pairs), mean(ms for _, ms in runs)))


if __name__ == "__main__":
    main()
