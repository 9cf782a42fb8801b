"""Start-up time is nearly all imports, so these say what must stay unimported."""

import subprocess
import sys

NUMERICS = {"numpy", "numba", "pydantic", "yaml"}
LARGE = {"cv2", "cvxpy", "fastapi", "matplotlib", "onnxruntime", "pyproj", "rasterio", "rclpy", "shapely"}
MODEL = """
region: {x: [0, 99], y: [0, 99]}
sensors: {a: {sigma: 1, detection_probability: 0.9}}
motion_noise: 1
max_speed: 5
survival_probability: 0.99
births_per_scan: 0.1
initial_count: 1
"""


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "covey", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported and not imported & (NUMERICS | LARGE | {"scipy", "http.client"})


def test_a_warm_track_loads_its_kernels_without_the_compiler(tmp_path):
    (tmp_path / "seen.csv").write_text("time,sensor,x,y\n0,a,1,2\n1,a,2,2\n")
    (tmp_path / "model.yaml").write_text(MODEL)
    arguments = "track", tmp_path / "seen.csv", f"--model={tmp_path}/model.yaml", f"--out={tmp_path}/out.csv"
    unwanted = LARGE | {"scipy.linalg", "numba.np.arraymath"}
    imported = imported_by(*arguments)
    if imported & unwanted:  # it had to compile
        imported = imported_by(*arguments)
    assert "numba" in imported and not imported & unwanted
