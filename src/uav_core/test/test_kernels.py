import subprocess
import sys

HEADER = "from uav_core.kernels import inlined, kernel\n"


def test_a_cached_kernel_follows_an_edit_to_a_kernel_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        f"{HEADER}from callee import value\n@kernel\ndef twice():\n    return 2 * value()\n"
    )
    for value in (1, 20):
        (tmp_path / "callee.py").write_text(f"{HEADER}@inlined\ndef value():\n    return {value}\n")
        command = [sys.executable, "-c", "import caller; print(caller.twice())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == 2 * value
