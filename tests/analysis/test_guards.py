"""Refusals that no larger test meets on its way."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import face3d
from face3d import InputError
from face3d.align import icp
from face3d.dense.template import load_template
from face3d.features import spin_images
from face3d.io.npz import write_npz
from face3d.report import write_record

from .made_up import made_face, write_points, written

CLOUD = np.random.default_rng(0).normal(size=(50, 3))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, rejected=False, source="scan.ply"):
    face3d.Face(replace(made_face(source=source).result, rejected=rejected)).save(name)
    return name


def test_measurements_refuse_unknown_axes_and_say_why_a_value_is_missing():
    with pytest.raises(InputError, match="axes among face, frankfort; received 'camper'"):
        made_face().measurements(axes="camper")
    with pytest.raises(KeyError, match="face_width was not measured: it needs the registered surface"):
        made_face().measurements()["face_width"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("30,0,mm", "a mean and a positive sd"), ("3,0.2,cm", "nose_width in mm, received cm")],
)
def test_norms_refuse_a_row_that_gives_no_z_score(row, message):
    table = written(Path("norms.csv"), f"measurement,mean,sd,unit\nnose_width,{row}\n")
    with pytest.raises(InputError, match=message):
        face3d.Norms(table).z_scores(made_face().measurements())


def test_damaged_dense_files_are_refused():
    template = load_template()
    vertices = np.full(template.vertices.shape, np.nan)
    face3d.Registration(vertices, np.ones(len(vertices), bool), made_face()).save("a.npz")
    with pytest.raises(InputError, match="some vertices are not finite"):
        face3d.load_registration("a.npz")
    arrays = {name: np.zeros(1) for name in ("sexes", "ages", "counts", "means", "deviations")}
    mesh = {"head_vertices": template.head_vertices, "triangles": template.topology.triangles}
    write_npz(Path("b.npz"), "face3d-shape-norms", 1, arrays | mesh)
    with pytest.raises(InputError, match="its faces do not fit its mesh"):
        face3d.load_shape_norms("b.npz")


def test_stages_refuse_a_target_without_triangles_and_an_axis_without_direction():
    torn = face3d.Scan(np.vstack([CLOUD, np.full(3, np.nan)]), np.array([[0, 1, 50]]))
    with pytest.raises(InputError, match="none of its triangles is finite"):
        icp(CLOUD, target=torn)
    with pytest.raises(InputError, match="axes with a direction"):
        spin_images(face3d.Scan(CLOUD), CLOUD[:1], np.zeros((1, 3)), 1.0)


def test_a_record_refuses_an_unknown_option():
    with pytest.raises(TypeError, match="unexpected keyword argument 'stabel'"):
        write_record("scan.ply", stabel="nose")


def test_raters_leave_out_a_rejected_result_and_are_asked_for_by_name():
    for rater in ("first", "second"):
        for name in "abc":
            saved(f"{rater}/{name}.json", rejected=(rater, name) == ("second", "c"), source=f"{name}.ply")
    found = face3d.reliability(["first", "second"])
    assert len(found.cases) == 2 and any("was rejected in the viewer" in one for one in found.warnings)
    with pytest.raises(InputError, match="raters among first, second; received first and third"):
        found.bland_altman("first", "third", "nose_width")


def test_adapt_refuses_a_rejected_scan():
    write_points(Path("labels/scan.csv"), {"tip": (0, 0, 0)})
    with pytest.raises(InputError, match="was rejected in the viewer"):
        face3d.adapt(saved("scan.json", rejected=True), "labels")
