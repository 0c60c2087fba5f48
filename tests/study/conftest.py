import sys

import pytest

from face3d.cli import main

from . import standin


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """An empty working folder, with the stand-in for the pipeline."""
    monkeypatch.chdir(tmp_path)
    with standin.installed():
        yield tmp_path


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `face3d landmark` in this process; return its status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["face3d", "landmark", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run
