"""A package that does not import is reported by its real cause."""

import subprocess
import sys
from pathlib import Path

import pytest

from face3d.core.errors import MissingExtraError
from face3d.core.extras import require

SAMPLE = Path(__file__).parents[2] / "sample_scans/adult.ply"
NO_FILE = ": cannot open shared object file: No such file or directory"


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("ImportError('DLL load failed while importing onnxruntime_pybind11_state')", r"Visual C\+\+"),
        ("OSError('[WinError 126] The specified module could not be found')", r"Visual C\+\+"),
        (f"ImportError('libEGL.so.1{NO_FILE}')", "lacks libEGL.so.1. .* apt install libegl1$"),
        (f"OSError('libusb-1.0.so.0{NO_FILE}')", "apt install libusb-1.0-0$"),
        ("ImportError('Library not loaded: /opt/lib/libomp.dylib Referenced from')", "lacks libomp.dylib"),
        ('ImportError("version `GLIBC_2.38\' not found")', "needs GLIBC_2.38"),
    ],
)
def test_an_installed_package_is_not_asked_for_again(tmp_path, monkeypatch, error, remedy):
    (tmp_path / "half_installed.py").write_text(f"raise {error}")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MissingExtraError, match=remedy) as raised:
        require("half_installed", "viewer")
    assert "pip install" not in str(raised.value)


def test_a_missing_package_gives_its_install_line():
    with pytest.raises(MissingExtraError, match=r'pip install "face3d\[viewer\]"'):
        require("never_installed", "viewer")


@pytest.mark.parametrize("module", ["onnxruntime", "numba"])
def test_the_command_names_a_missing_runtime_in_one_line(tmp_path, module):
    (tmp_path / f"{module}.py").write_text("raise ImportError('DLL load failed while importing _core')")
    command = [sys.executable, "-m", "face3d", "landmark", SAMPLE]  # -m puts this folder first on the path
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Visual C++" in " ".join(done.stderr.split())
