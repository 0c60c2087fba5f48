"""Studies by a published method. The stand-in does not find a point that a scan's name holds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from results.examples import by_method, edit_markups, example_face
from scipy.spatial.transform import Rotation

from face3d import Face, InputError, landmark_study, load_face, open_review, read_specimens
from face3d.methods.gaps import defined_by
from face3d.methods.views import viewer_of
from face3d.study.case import Case

from .standin import read_table, warnings_of, write_scan

pytestmark = pytest.mark.usefixtures("lab")

METHOD, LOST = "segundo", "endocanthion_r"


def run(paths="scans", **options):
    return landmark_study(paths, jobs=2, **options)


def contents():
    return {path: path.read_bytes() for path in Path("landmarks").rglob("*") if path.is_file()}


def test_tables_have_the_methods_points_with_gaps_for_those_not_found(command):
    write_scan("scans/a.xyz"), write_scan(f"scans/b-{LOST}.xyz"), write_scan("scans/vase.xyz")
    write_scan("scans/c.xyz")  # A table needs two whole specimens.
    assert "2 ok, 1 doubtful, 1 failed" in command("scans", "--method", METHOD, "-j", 2)[1]
    _, b, a, _ = table = read_table()
    assert {row["method"] for row in table} == {METHOD} and "did not find 1 of its" in b["reason"]
    assert [key[:-5] for key in a if key.endswith("_x_mm")] == list(defined_by(METHOD))
    assert a[f"{LOST}_x_mm"] and not b[f"{LOST}_x_mm"] and a["pronasale_x_mm"] == b["pronasale_x_mm"]
    gaps = [np.isnan(one.landmarks.points[:, 0]).tolist() for one in read_specimens("landmarks/study.tps")]
    whole = [False] * len(defined_by(METHOD))
    assert gaps == [whole, [name == LOST for name in defined_by(METHOD)], whole]
    status, output, _ = command(f"scans/b-{LOST}.xyz")
    assert status == 0 and f"Method: {METHOD}" in output and output.count("not found") == 1


def test_another_method_does_the_study_again_and_says_so():
    write_scan("scans/a.xyz")
    runs = [run(method=method) for method in (None, "default", METHOD, METHOD, "closest_point", None)]
    assert [study.reused for study in runs] == [0, 1, 0, 1, 0, 0]
    assert [len(warnings_of(study)) for study in runs] == [0, 0, 1, 0, 1, 1]
    assert f"give way to those of {METHOD}" in warnings_of(runs[2])[0]
    assert load_face("landmarks/a.json").method is None and "method" not in read_table()[0]


def test_corrections_stop_a_change_of_method_before_anything_is_written(command):
    write_scan("scans/a.xyz"), write_scan("scans/b.xyz")
    run(formats="slicer")
    edit_markups(Path("landmarks/b.mrk.json"), glabella=[2, 0, 0])
    run(corrections="landmarks")
    before = contents()
    with pytest.raises(InputError, match=r"b\.json holds corrections to the points of the default"):
        run(method=METHOD)
    assert "holds a study by the default" in command("scans/a.xyz", "--method", METHOD)[2]
    assert contents() == before
    run(method=METHOD, output="landmarks/inner")
    with open_review("landmarks/inner/a.json") as review:
        review.open(0).mark_missing("pronasale")
    assert not warnings_of(run()) and load_face("landmarks/a.json").visible["pronasale"]


def test_an_export_from_before_a_change_of_method_brings_only_its_edits():
    run(write_scan("scans/a.xyz"), formats="slicer", texture=False)
    edit_markups(Path("landmarks/a.mrk.json"), pronasale=[2, 0, 0])
    run(method=METHOD, corrections="landmarks")
    assert read_table()[0]["points_corrected"] == "1"
    run(method=METHOD, output="back")
    run(output="back", formats="slicer")
    edit_markups(Path("back/a.mrk.json"), glabella=None)
    run(output="back", corrections="back")
    assert not load_face("back/a.json").visible["glabella"]


def test_a_point_that_a_person_added_outlives_a_rerun():
    run(write_scan(f"scans/{LOST}.xyz"), method=METHOD)
    with open_review("landmarks") as review:
        case = review.open(0)
        case.move(LOST, (1, 2, 3))
        with pytest.raises(InputError, match="received 'glabella'"):
            case.move("glabella", (1, 2, 3))
        with pytest.raises(InputError, match=f"would not be the method {METHOD}"):
            case.fit(np.eye(3))
    assert read_table()[0][f"{LOST}_y_mm"] == "2.000"
    assert run(method=METHOD, texture=False).reused == 0 and read_table()[0][f"{LOST}_y_mm"] == "2.000"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "Segundo2010"}, "method among .* Did you mean segundo"),
        ({"method": "segundo,aam"}, "one at a time"),
        ({"method": METHOD, "scheme": "ibug68"}, "does not give: jaw_0_r"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        run(write_scan("a.xyz"), **options)
    assert not Path("landmarks").exists()


@pytest.mark.parametrize(
    ("confidence", "yaw", "reason"),
    [
        (0.9, 20, ""),
        (0.5, 0, "Its confidence is below 0.6."),
        (0.9, 40, "The method saw the face from the side."),
    ],
)
def test_a_scan_is_doubted_for_its_own_sake_and_not_for_the_methods_usual_error(confidence, yaw, reason):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("y", yaw, degrees=True).as_matrix()
    result = by_method(example_face(sigma_mm=8.0), METHOD).result
    face = Face(replace(result, confidence=confidence, notes=viewer_of(pose, camera=False)[1]))
    assert face.quality < 0.2 and Case(Path("a"), saved=face._saved).reason == reason
