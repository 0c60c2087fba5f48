import csv
import io
from pathlib import Path

import pytest

from face3d import InputError
from face3d.io import files
from face3d.io.sheets import csv_text


def test_only_our_own_unchanged_files_are_replaced(tmp_path):
    ours, theirs = tmp_path / "new" / "ours.csv", tmp_path / "theirs.csv"
    files.write(ours, b"1")
    files.write(ours, b"2")
    assert ours.read_bytes() == b"2"
    ours.write_bytes(b"edited")
    theirs.write_bytes(b"theirs")
    for path, cause in [
        (ours, "changed since"),
        (theirs, "did not write it"),
        (ours.parent, "did not write"),
    ]:
        with pytest.raises(InputError, match=cause):
            files.write(path, b"3")
    assert (ours.read_bytes(), theirs.read_bytes()) == (b"edited", b"theirs")


def test_a_link_is_not_replaced_and_an_empty_file_is(tmp_path):
    empty, link = tmp_path / "empty", tmp_path / "link"
    empty.touch(0o600)
    link.symlink_to(empty)
    with pytest.raises(InputError, match="did not write it"):
        files.write(link, b"1")
    files.write(empty, b"1")
    assert (empty.read_bytes(), empty.stat().st_mode & 0o777) == (b"1", 0o600)


@pytest.mark.parametrize("steps_done", [0, 1])
def test_an_interrupted_write_leaves_the_old_file_whole_and_ours(tmp_path, monkeypatch, steps_done):
    path, steps, rename = tmp_path / "a.json", iter(range(2)), Path.replace
    files.write(path, b"old")

    def interrupted(source, target):
        if next(steps) == steps_done:
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.write(path, b"new")
    assert path.read_bytes() == b"old" and files.is_ours(path)
    assert not list(tmp_path.rglob("*.partial"))


def test_text_stays_text_in_a_spreadsheet():
    cells = ["=1+1.obj", "+a", "-a", "@a", " =a", "a;=b", "a,b\n", "-1.5", "a-b"]
    expected = ["'=1+1.obj", "'+a", "'-a", "'@a", "' =a", "a;'=b", "a,b\n", "-1.5", "a-b"]
    assert next(csv.reader(io.StringIO(csv_text([cells])))) == expected
    assert csv_text([["Zoë"]]) == "\ufeffZoë\n"


def test_a_failed_write_names_the_file_that_was_asked_for(tmp_path):
    (tmp_path / files.STAMP_FOLDER).touch()
    with pytest.raises(FileExistsError) as raised:
        files.write(tmp_path / "a.csv", b"1")
    assert raised.value.filename == str(tmp_path / "a.csv")
