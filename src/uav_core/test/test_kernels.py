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


def test_a_kernel_compiles_after_another_was_loaded_without_the_compiler(tmp_path):
    (tmp_path / "both.py").write_text(
        "import numpy as np\nfrom uav_core.kernels import kernel, typed\n"
        "@typed('f8(f8)')\ndef half(x):\n    return x / 2\n"
        "@kernel\ndef spread(n):\n    return np.ptp(np.arange(n))\n"
    )
    for call, expected in (("half(3)", 1.5), ("half(3) + spread(5)", 5.5)):
        command = [sys.executable, "-c", f"from both import *; print({call})"]
        assert float(subprocess.check_output(command, cwd=tmp_path)) == expected
