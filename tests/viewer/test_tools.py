"""Calipers, sections, the brush and what is hidden, on shapes whose answers are known. No window opens."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

import face3d
from face3d.core.units import Unit

pytest.importorskip("open3d")

from face3d_viewer.brush import Brush
from face3d_viewer.orbit import Orbit
from face3d_viewer.surface import Surface
from face3d_viewer.tools import Calipers, Click, Section

RADIUS = 80.0


def click(*point):
    return Click(np.array(point, float), "", np.array([0, 0, 1.0]))


def run(tool, title):
    next(command for command in tool.commands() if command.title == title).action()


@pytest.fixture
def ball(sample_face):
    """A ball of 80 mm about the scene's origin, from a scan in metres."""
    mesh = trimesh.creation.icosphere(4, RADIUS / 1000)
    face = face3d.Face(replace(sample_face.result, pose=np.eye(4), unit=Unit.given("m")))
    return Surface(face3d.Scan(mesh.vertices, mesh.faces), face)


def test_calipers_give_millimetres_only_where_those_are_known(ball):
    pair = [click(0, 0, 0), click(30, 40, 0)]
    assert Calipers(ball, 2).value(pair) == "50.0 mm"
    assert Calipers(ball, 3).value([click(1, 0, 0), click(0, 0, 0), click(-5, 5, 0)]) == "135.0°"
    faceless = Surface(ball.scan, None)
    ends = faceless.in_scene(np.array([[0, 0, 0], [3.0, 4, 0]]))
    assert Calipers(faceless, 2).value([click(*end) for end in ends]) == "5 scan units"
    calipers = Calipers(ball, 2)
    calipers.click(pair[0])
    with pytest.raises(face3d.InputError, match="the last point again"):
        calipers.click(pair[0])


def test_a_section_refuses_three_clicks_in_one_line(ball, tmp_path):
    section = Section([ball], tmp_path / "ball")
    for x in (0, 10):
        section.click(click(x, 0, 0))
    with pytest.raises(face3d.InputError, match="lie in one line"):
        section.click(click(20, 0, 0))


def test_a_section_through_any_three_points_is_their_circle(ball, tmp_path):
    section = Section([ball], tmp_path / "ball")
    for point in RADIUS * np.eye(3):
        section.click(click(*point))
    ((circle,),) = section.outlines
    radius = RADIUS * np.sqrt(2 / 3)
    assert circle.sum(axis=1) == pytest.approx(RADIUS, abs=1e-3)
    assert np.linalg.norm(circle - RADIUS / 3, axis=1) == pytest.approx(radius, abs=0.2)
    assert section.along_skin_mm() == pytest.approx(2 * np.pi * radius / 3, abs=0.5)
    for _ in range(2):
        run(section, "Export")
        run(section, "Move 1 mm")
    first, moved = (np.loadtxt(tmp_path / f"ball-section-{n}.csv", delimiter=",", skiprows=1) for n in (1, 2))
    assert first[:, 2:5].sum(axis=1) == pytest.approx(RADIUS / 1000, abs=1e-6), "in the scan's own unit"
    assert np.abs(moved[:, 2:5].sum(axis=1) - RADIUS / 1000) == pytest.approx(np.sqrt(3) / 1000, abs=1e-6)
    assert np.ptp(first[:, 5:7], axis=0) == pytest.approx([2 * radius] * 2, abs=0.5)


def test_sections_of_a_cloud_of_nothing_and_through_one_line(ball, tmp_path):
    cloud = Surface(face3d.Scan(ball.scan.vertices), None, np.eye(4))
    dashes = np.vstack(cloud.section(np.zeros(3), np.array([0, 1.0, 0])))
    assert len(dashes) > 100 and np.linalg.norm(dashes, axis=1) == pytest.approx(RADIUS, abs=3)
    assert ball.section(np.array([0, 100.0, 0]), np.array([0, 1.0, 0])) == []
    section = Section([ball], tmp_path / "ball")
    section.click(click(0, 0, RADIUS))
    with pytest.raises(face3d.InputError, match="in one line"):
        section.click(click(0, 0, -RADIUS))


def test_glabella_shows_behind_a_heavy_brow_but_the_far_side_does_not(sample_scan, sample_face):
    brows = np.array([sample_face[f"brow_inner_{side}"] for side in "rl"])
    brows += np.outer([-15, 15], sample_face.pose[:3, 0])
    bulge = np.exp(-np.sum((sample_scan.vertices[:, None] - brows) ** 2, axis=2) / 200).sum(axis=1)
    heavy = replace(
        sample_scan, vertices=sample_scan.vertices + np.outer(14 * bulge, sample_face.pose[:3, 2])
    )
    surface, orbit, shown = Surface(heavy, sample_face), Orbit(), sample_face.result.shown

    def hidden(yaw):
        orbit.look(np.zeros(3), 1.0, yaw)
        return set(np.array(shown.names)[surface.hides_landmarks(shown, orbit)])

    assert {"glabella", "cheilion_r"}.isdisjoint(hidden(-90)) and "exocanthion_l" in hidden(-90)
    assert surface.hides(surface.in_scene(sample_face["glabella"])[None], orbit)[0], "the brow does cover it"
    assert not hidden(0) - {"gnathion"}


def test_the_brush_keeps_other_regions_and_can_erase_mirror_and_undo(sample_scan, sample_face, tmp_path):
    fitted, path = face3d.register(sample_scan, face=sample_face), tmp_path / "regions.json"

    def dab(brush, name):
        brush.click(click(*brush.surface.in_scene(sample_face[name])))
        return fitted.regions(path)

    dab(Brush(fitted, path, "tip", lambda mesh: None), "pronasale")
    brush = Brush(fitted, path, "corner", lambda mesh: None)
    regions = dab(brush, "cheilion_r")
    assert regions["tip"].any()
    assert np.linalg.norm(fitted.vertices[regions["corner"]] - sample_face["cheilion_r"], axis=1).max() < 6
    run(brush, "Mirror")
    assert fitted.regions(path)["corner"].sum() == 2 * regions["corner"].sum()
    run(brush, "Erase")
    assert np.array_equal(dab(brush, "cheilion_r")["corner"], regions["corner"][fitted.mirror])
    for _ in range(4):
        run(brush, "Undo")
    assert set(fitted.regions(path)) - set(fitted.regions()) == {"tip"}
    (tmp_path / "mine.json").write_text("{}")
    with pytest.raises(face3d.InputError, match="another kind of file"):
        Brush(fitted, tmp_path / "mine.json", "tip", lambda mesh: None)
