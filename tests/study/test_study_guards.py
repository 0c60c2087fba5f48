"""What a study refuses while it is being written or read."""

from pathlib import Path

import pytest

from face3d import InputError, landmark_study, open_review, open_study
from face3d.study.index import locked
from face3d.study.tables import _usable

from .standin import write_scan

pytestmark = pytest.mark.usefixtures("lab")


def test_a_review_changes_nothing_unopened_and_leaves_a_busy_studys_tables():
    landmark_study(write_scan("scans/a.xyz"), jobs=1)
    review, before = open_review("landmarks"), Path("landmarks/study.csv").read_bytes()
    with pytest.raises(InputError, match="This case is not open"):
        review.cases[0].reject()
    review.open(0).reject()
    with locked(Path("landmarks")):
        (warning,) = review.export()
    assert "Another run is writing" in warning and Path("landmarks/study.csv").read_bytes() == before
    assert not review.export() and "rejected" in Path("landmarks/study.csv").read_text()


@pytest.mark.parametrize(
    ("shown", "kept"), [("abc", "abc"), ("abc ab ac ab", "ab"), ("abc abc ab ac", "abc")]
)
def test_a_table_has_two_whole_specimens_to_impute_from(shown, kept):
    assert _usable(list(map(set, shown.split()))) == set(kept)


def test_specimens_without_names_are_no_cases():
    Path("all.tps").write_text("LM3=1\n1 2 3\nID=a\nLM3=1\n1 2 3\n")
    (case,) = open_study("all.tps", landmark_files=True)
    assert "a name for each specimen, but number 2 has none" in case.reason
