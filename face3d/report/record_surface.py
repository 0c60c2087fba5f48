"""The parts of a record that rest on the registered surface: profile, asymmetry, z-scores and change."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from face3d.dense.changes import LISTED_POINTS, Change
from face3d.dense.figures import cells, to_side
from face3d.dense.profiles import Profile, profile
from face3d.dense.regions import JOINED, OwnRegions
from face3d.dense.shape_norms import ShapeNorms
from face3d.dense.symmetry import asymmetry
from face3d.dense.template import load_template
from face3d.measure.norms import person_of
from face3d.measure.titles import title_of
from face3d.report.markup import Markup, data_address, element, halves, note, table
from face3d.report.record_pictures import aligned_pictures
from face3d.report.record_visit import VAULT_STEMS, Visit

_DPI = 200
_MIDLINE = (
    "pronasale", "subnasale", "labiale_superius", "stomion", "labiale_inferius", "pogonion", "gnathion",
)  # fmt: skip
_PAIRS = ("exocanthion", "endocanthion", "alare", "alar_curvature", "subalare", "crista_philtri", "cheilion")


def profile_part(visit: Visit, previous: Visit | None) -> list[str]:
    """Return the traced profile, and its angles beside the last visit's."""
    traced = profile(visit.in_millimetres().on_template(load_template()))
    before = {}
    if previous and previous.has_millimetres:
        before = profile(previous.registration).angles
    visits = [traced.angles, before] if before else [traced.angles]
    rows = [
        [title_of(name), *(f"{one[name]:.0f}°" if name in one else "-" for one in visits)]
        for name in traced.angles
    ]
    level = (
        "The Frankfort plane is level." if traced.on_frankfort else "No ear is seen, so no Frankfort plane."
    )
    angles = table(["angle", "now", "last visit"][: 1 + len(visits)], rows)
    drawing = _figure(partial(_draw_profile, traced), 4.2, 4.4, "The traced profile")
    return [element("div.row", element("div.wider", drawing), element("div", angles, note(level)))]


def asymmetry_part(visit: Visit, regions: OwnRegions) -> list[str]:
    """Return the map of asymmetry, and its tables."""
    found = asymmetry(visit.in_millimetres(), regions=regions)
    deviations, differences = found.deviations_mm, found.differences_mm
    midline = [[title_of(name), to_side(deviations[name])] for name in _MIDLINE if name in deviations]
    pairs = [[title_of(name), *cells(differences[name])] for name in _PAIRS if name in differences]
    fuller = [
        [title_of(name), *cells([one.mean_mm, one.volume_ml])]
        for name, one in found.regions.items()
        if np.isfinite(one.mean_mm) and name not in JOINED
    ]
    return [
        _figure(found.draw, 7.2, 2.5, "The asymmetry map"),
        element(
            "div.row.tight",
            table(["off the midline", "mm"], midline),
            element("div.wider", table(["left - right, mm", "outward", "up", "forward"], pairs)),
            *(table(["left fuller by", "mm", "ml"], half) for half in halves(fuller)),
        ),
        note(
            f"Against the mirror image about the plane of the upper and middle face: "
            f"{found.score_mm:.1f} mm root mean square. Hair and expression count as asymmetry."
        ),
    ]


def z_map_part(visit: Visit, norms: ShapeNorms) -> list[str]:
    """Return the map of the face against the controls' usual one."""
    found = norms.z_map(visit.registration, *person_of(visit.labels)[:2])
    return [
        _figure(found.draw, 7.2, 3.2, "The map of z-scores"),
        note(
            f"Against {found.controls} controls, with size left out. "
            f"{found.unusual_share:.0%} of the area is beyond 2 SD; on a control, about 5% is."
        ),
    ]


def change_part(visit: Visit, previous: Visit, found: Change, texture: bool) -> list[str]:
    """Return both scans as they are aligned, the map of what changed, and its tables."""
    regions = [
        [
            title_of(name),
            *cells([one.gained_ml, one.lost_ml], "z.1f"),
            *cells([one.mean_mm, one.farthest_mm]),
        ]
        for name, one in found.regions.items()
        if np.isfinite(one.volume_ml) and name not in JOINED
    ]
    moves = [
        [title_of(name), *cells(found.movements[name])] for name in LISTED_POINTS if name in found.movements
    ]
    earlier = ", ".join(f"{n} {t}" for n, t in previous.labels.items() if t and t != visit.labels.get(n))
    profiles = _figure(lambda figure: found.draw_profiles(figure.subplots()), 2.7, 2.4, "Both profiles")
    pictures = aligned_pictures(visit, previous, found.after_to_before, texture)
    return [
        *(element("p.warning", text) for text in found.warnings),
        element(
            "p",
            f"Against {previous.name}{f' ({earlier})' * bool(earlier)}. ",
            f"Net change of volume: {found.volume_ml:+z.1f} ml.",
        ),
        element("div.row.visits", *pictures, element("div.wider", profiles)),
        _figure(found.draw, 7.2, 2.7, "The map of the change"),
        element(
            "div.row",
            table(["region", "gain, ml", "loss, ml", "mean, mm", "most, mm"], regions),
            table(["movement, mm", "to the left", "up", "forward"], moves),
        ),
        note(
            f"Aligned on the {' and '.join(map(title_of, found.stable_regions))}, where the scans "
            f"agree to {found.stable_rms_mm:.2f} mm. Expression, posture and weight count as change."
        ),
    ]


def _draw_profile(traced: Profile, figure: Figure) -> None:
    on_face = {name: at for name, at in traced.landmarks.items() if not name.startswith(VAULT_STEMS)}
    replace(traced, landmarks=on_face).draw(axes := figure.subplots())
    front, height = np.nanmax(traced.points[:, 0]), np.ptp(axes.get_ylim())
    axes.set_xlim(front - 0.56 * height, front + 0.3 * height)  # Just the room for the names.


def _figure(
    draw: Callable[[Figure], object], width_inches: float, height_inches: float, about: str
) -> Markup:
    figure = Figure((width_inches, height_inches), _DPI, layout="compressed")
    draw(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    return element("img", src=data_address(picture, "png", compress_level=2), alt=about)
