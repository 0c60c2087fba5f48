import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import face3d
from face3d import InputError
from face3d.core.transform import apply, compose
from face3d.core.units import Unit
from face3d.dense.mesh import lengths
from face3d.training.simulator.deformities import bell

MOVE = compose(Rotation.from_rotvec((0.4, -1.1, 0.7)).as_matrix(), (30, -200, 80))
GUESSED = Unit(None, 1.0, "estimated")


def bump(template, centre, mm, width=12.0):
    peak = lengths(template.vertices - centre).argmin()
    rise = mm * bell(template.vertices, template.vertices[peak], width)
    return peak, rise[:, None] * template.topology.normals(template.vertices)


def test_a_one_sided_swelling_does_not_tilt_the_plane(head, template):
    peak, swelling = bump(template, (46, -12, -42), 4)
    found = face3d.asymmetry(head.shaped(apply(MOVE, template.vertices + swelling), pose=MOVE))
    assert found.normal == pytest.approx(MOVE[:3, 0], abs=1e-3)
    assert (found.point - MOVE[:3, 3]) @ found.normal == pytest.approx(0, abs=0.05)
    assert found.distance_mm[[peak, template.mirror[peak]]] == pytest.approx([4, -4], abs=0.1)
    assert lengths(found.shift)[peak] == pytest.approx(4, abs=0.1)
    assert 0.4 < found.score_mm < 1


def test_what_is_not_covered_adds_no_asymmetry(head, template):
    swelling = bump(template, (46, -12, -42), 9, 6)[1]
    covered = lengths(swelling) < 0.001
    found = face3d.asymmetry(head.shaped(template.vertices + swelling, covered))
    assert found.score_mm < 0.001
    assert np.array_equal(np.isfinite(found.distance), covered & covered[template.mirror])


def test_half_a_face_has_no_asymmetry_score(head, template):
    with pytest.raises(InputError, match=r"covered on both sides.*frontal scan"):
        face3d.asymmetry(head.shaped(template.vertices, template.vertices[:, 0] > 1))


def test_an_estimated_scale_gives_no_millimetres(head, tmp_path):
    guessed = head.shaped(head.truth, unit=GUESSED)
    found = face3d.asymmetry(guessed)
    assert found.score_percent == pytest.approx(face3d.asymmetry(head.shaped(head.truth)).score_percent)
    found.save(tmp_path / "map.csv")
    assert "_mm" not in (tmp_path / "map.csv").read_text()
    for ask in (
        lambda: found.score_mm,
        lambda: found.distance_mm,
        lambda: face3d.change(head.registration, guessed),
        lambda: face3d.cohort([head.registration, guessed], keep_size=True),
    ):
        with pytest.raises(InputError, match=r"only estimated.*--unit"):
            ask()
    assert np.isnan(face3d.cohort([head.registration, guessed]).sizes).tolist() == [False, True]


@pytest.mark.parametrize(("mm", "width"), [(3, 12), (-8, 12), (6, 6)])
def test_a_swelling_is_recovered_from_scans_in_other_poses_and_units(head, mm, width):
    to_cm = compose(np.eye(3), scale=0.1) @ MOVE
    found = face3d.change(head.registration, head.swollen(mm, width).transformed(to_cm), face=0)
    slack = 0.1 if width > 6 else 0.15  # The nearest vertex may land beside a narrow lump's top.
    assert np.nanmax(found.distance_mm * np.sign(mm)) == pytest.approx(abs(mm), rel=slack)
    assert found.volume_ml == pytest.approx(2 * np.pi * width**2 * mm / 1000, rel=0.25)
    assert lengths(apply(found.after_to_before @ to_cm, head.truth) - head.truth).max() < 0.5
    assert found.stable_rms_mm < 0.1 and not found.stable[head.cheek]


def test_alignment_finds_the_upper_face_when_half_of_the_face_moved(head, template):
    advance = np.outer(np.clip(-template.vertices[:, 1] / 30, 0, 1), (0, -3, 6))
    found = face3d.change(
        head.shaped(template.vertices), head.shaped(apply(MOVE, template.vertices + advance))
    )
    assert np.abs(found.shift_mm - advance).max() < 0.3


def test_the_user_may_say_which_part_is_stable(head, template):
    lower = template.vertices[:, 1] < -30
    before, after = (
        head.shaped(template.vertices),
        head.shaped(template.vertices + np.outer(lower, (0, 0, 4))),
    )
    found = face3d.change(before, after, stable=lower)
    assert found.shift_mm[~lower, 2] == pytest.approx(-4, abs=0.01)
    with pytest.raises(InputError, match="booleans, one for each vertex"):
        face3d.change(before, after, stable=np.flatnonzero(lower))
    with pytest.raises(InputError, match="both stable and covered"):
        face3d.change(before, after, stable=lower & False)


def test_change_is_known_only_where_both_scans_are_covered(head, template):
    x = template.vertices[:, 0]
    found = face3d.change(head.shaped(head.truth, x < 30), head.shaped(head.truth + np.c_[x < -30], x >= -30))
    assert np.array_equal(np.isfinite(found.distance_mm), (x < 30) & (x >= -30)) and found.rms_mm < 1e-6
    with pytest.raises(InputError, match="covered by both scans"):
        face3d.change(head.shaped(head.truth, x < 0), head.shaped(head.truth, x > 0))


@pytest.fixture
def people(head, template):
    """Twelve faces that differ in one cheek, in size and in pose; some lack half of that cheek."""
    rng = np.random.default_rng(0)
    peak, swelling = bump(template, (46, -12, -42), 1)
    amounts, sizes = np.linspace(-4, 4, 12), rng.uniform(0.9, 1.1, 12)
    gap = (lengths(template.vertices - template.vertices[peak]) < 25) & (template.vertices[:, 1] < -8)
    faces = []
    for number, (amount, size) in enumerate(zip(amounts, sizes, strict=True)):
        covered = ~(gap & (number in (0, 3, 8, 11))) & (template.vertices[:, 1] < 85)
        vertices = template.vertices + amount * swelling + ~covered[:, None] * rng.normal(0, 20, 3)
        pose = compose(Rotation.random(random_state=number).as_matrix(), rng.normal(0, 99, 3), size)
        faces.append(head.shaped(apply(pose, vertices), covered, source=f"={number}.ply"))
    return faces, amounts, sizes


def test_a_cohorts_mean_and_first_component_ignore_gaps(people, template):
    faces, amounts, sizes = people
    found = face3d.cohort(faces, components=3)
    assert np.array_equal(found.covered, template.vertices[:, 1] < 85)
    assert lengths(found.mean - sizes.mean() * template.vertices)[found.covered].max() < 0.1
    assert found.sizes == pytest.approx(sizes / sizes.mean(), abs=0.005)
    assert found.explained[0] > 0.97 and abs(np.corrcoef(found.scores[:, 0], amounts)[0, 1]) > 0.995
    flat = found.components.reshape(3, -1)
    assert flat @ flat.T == pytest.approx(np.eye(3), abs=1e-9)
    assert not found.components[:, ~found.covered].any()


def test_size_counts_only_when_asked(people):
    faces, _, sizes = people
    found = face3d.cohort(faces, components=2, keep_size=True)
    assert abs(np.corrcoef(found.scores[:, 0], sizes)[0, 1]) > 0.99


def test_all_components_rebuild_each_face(head, template):
    shapes = template.vertices + template.identity[:4]
    found = face3d.cohort(map(head.shaped, shapes), keep_size=True)
    rebuilt = found.mean + np.tensordot(found.scores, found.components, 1)
    assert found.explained.sum() == pytest.approx(1) and len(found.explained) == 3
    for shape, again in zip(shapes, rebuilt, strict=True):
        assert lengths(shape - shape[0]) == pytest.approx(lengths(again - again[0]), abs=1e-6)


def test_a_cohorts_names_stay_text_in_its_table(people, tmp_path):
    face3d.cohort(people[0][:3]).save(tmp_path)
    header, first, *_ = (tmp_path / "scores.csv").read_text().splitlines()
    assert header == "scan,size,pc1,pc2,format_version" and first.startswith("'=0.ply,")


def test_cohorts_that_cannot_be_compared_are_refused(head, template):
    whole, scrap = head.shaped(head.truth), head.shaped(head.truth, template.vertices[:, 2] > -1)
    with pytest.raises(InputError, match="at least 2 faces, received 1"):
        face3d.cohort("one.ply")
    with pytest.raises(InputError, match="at least 1 component"):
        face3d.cohort([whole, whole], components=0)
    with pytest.raises(InputError, match="Leave that scan out"):
        face3d.cohort([whole, whole, scrap])
