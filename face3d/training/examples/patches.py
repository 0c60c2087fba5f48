"""Patches around each landmark, of simulated scans and of photographs, for the local network."""

import numpy as np

from face3d.core.names import ANATOMICAL, MODEL_POINTS, TABLE
from face3d.core.transform import apply
from face3d.preprocess.resample import face_surface
from face3d.render.color_map import look_up
from face3d.render.height_map import Surface
from face3d.render.patches import patch_frames, patch_raster, render_patches
from face3d.render.raster import to_screen
from face3d.render.window import Window
from face3d.shape.pose import to_head
from face3d.training.data import TrainingData
from face3d.training.data.photos import EYE_SPAN_MM, Portrait, photographed_share
from face3d.training.examples import Examples, misalignment
from face3d.training.examples.faces import filmed_surfaces
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.people import Person
from face3d.training.simulator.scanners import draw_scan, range_scan, view_rotation
from face3d.training.simulator.scenes import draw_subject

#: Larger than a patch, so that batches can be shifted and warped. The true point is its centre.
STORED = Window(64, 64, 0.5, 16.0)
# Nasion has no look of its own: it follows sellion.
_POINTS = [name for name in ANATOMICAL if name != "nasion"]
_STEMS = [name.removesuffix(f"_{TABLE[name].side}") for name in _POINTS]
#: What the network can be asked for. An iris's third coordinate is its radius.
KINDS = (*dict.fromkeys(_STEMS), "iris")
_KIND = np.array([KINDS.index(stem) for stem in _STEMS])
_ROWS = MODEL_POINTS.rows_of(_POINTS)
_IS_RIGHT = np.array([TABLE[name].side == "r" for name in _POINTS])
_NORMAL_MM = 5.0
_LEAST_REDNESS = 0.06


def patch_axes(average: dict[str, np.ndarray]) -> np.ndarray:
    """Return the (len(KINDS), 3) direction that each kind is seen from: the average face's normal there."""
    points, normals = average["surface"][:, :3], average["surface"][:, 3:]
    axes = np.tile([0.0, 0.0, 1.0], (len(KINDS), 1))
    for name, kind, centre in zip(_POINTS, _KIND, average["landmarks"][_ROWS], strict=True):
        axes[kind] = np.exp(-np.sum((points - centre) ** 2, axis=1) / (2 * _NORMAL_MM**2)) @ normals
        axes[kind, 0] *= bool(TABLE[name].side)  # The left point comes last.
    axes[KINDS.index("subalare"), 1] -= 0.4 * np.linalg.norm(axes[KINDS.index("subalare")])  # under the wing
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def patch_examples(data: TrainingData, rng: np.random.Generator, people: int, axes: np.ndarray) -> Examples:
    """Return each point's `height` as a scanner measures it, its unlit `colors`, and its `kind`."""
    rows = []
    for _ in range(people):
        person, scene = draw_subject(data.model, data.props, rng, covers=0)
        pose = misalignment(rng, 3, 0, 0.02) @ to_head(person.landmarks, data.model.mean_landmarks)
        frames = patch_frames(apply(pose, person.landmarks[_ROWS]), axes[_KIND], _IS_RIGHT)
        kind, scene_to_scan = rng.random(), np.eye(4)
        if kind < 0.06:
            scene_to_scan, surface, _ = filmed_surfaces(scene, rng)
        elif kind < 0.55:  # a studio's scanner, which sees under the nose and chin
            views = [view_rotation(yaw, pitch) for yaw, pitch in rng.normal([(-35, -22), (35, -15)], 8)]
            scan = range_scan(scene, views, rng, 100, step=rng.uniform(0.8, 1.4), fused=True)
            surface = face_surface(scan, np.zeros(3), 1.0)
        else:
            surface = face_surface(draw_scan(scene, rng), np.zeros(3), 1.0)
        if surface is not None:
            height = render_patches(surface, pose @ np.linalg.inv(scene_to_scan), frames, STORED).height
            shown = np.isfinite(height[:, 16:-16, 16:-16]).mean(axis=(1, 2)) > 0.3
            colors = (
                _colors(data, person, scene, pose, frames[shown]) if shown.any() else np.zeros((0, 64, 64, 3))
            )
            rows.append((height[shown].astype(np.float16), colors.astype(np.uint8), _KIND[shown]))
    return dict(zip(("height", "colors", "kind"), map(np.concatenate, zip(*rows, strict=True)), strict=True))


def on_vermilion_border(examples: Examples) -> Examples:
    """Shift the lips' colour patches up or down, so that the red ends at the same place in all of them.

    A photograph's label is often a millimetre or two off that edge, which would teach that colour is vague.
    """
    middle, colors = STORED.rows // 2, examples["colors"]
    for stem, inward in (("labiale_superius", 1), ("crista_philtri", 1), ("labiale_inferius", -1)):
        chosen = np.flatnonzero(examples["kind"] == KINDS.index(stem))
        strips = colors[chosen, middle - 8 : middle + 8, middle - 4 : middle + 4].mean(axis=2) + 8
        redness = np.log(strips[..., 0] / strips[..., 1])
        rise = inward * (redness[:, 4:] + redness[:, 3:-1] - redness[:, 1:-3] - redness[:, :-4])
        edges, clear = rise.argmax(axis=1), rise.max(axis=1) > _LEAST_REDNESS
        usual = round(np.median(edges)) if len(edges) else 0
        for patch, edge in zip(chosen[clear], edges[clear], strict=True):
            rows = np.arange(STORED.rows) + edge - usual
            colors[patch] = colors[patch].take(rows, axis=0, mode="clip")
    return examples


def labelled_patches(
    surface: Surface, pose: np.ndarray, points: np.ndarray, axes: np.ndarray, color: bool
) -> list[Examples]:
    """Return a patch at each of a scan's (K, 3) labelled points, which are in the head's frame or NaN."""
    known = np.isfinite(points[_ROWS, 0])
    if not known.any():
        return []
    frames = patch_frames(points[_ROWS][known], axes[_KIND[known]], _IS_RIGHT[known])
    patches = render_patches(surface, pose, frames, STORED, color)
    colors = np.zeros((*patches.height.shape, 3)) if patches.colors is None else np.nan_to_num(patches.colors)
    rows = zip(patches.height.astype(np.float16), colors.astype(np.uint8), _KIND[known], strict=True)
    return [dict(zip(("height", "colors", "kind"), row, strict=True)) for row in rows]


def _colors(
    data: TrainingData, person: Person, scene: Mesh, pose: np.ndarray, frames: np.ndarray
) -> np.ndarray:
    """Render a scene's vertex colours, with the finer detail of the portrait that they were taken from."""
    raster = patch_raster(to_screen(scene.vertices, pose), scene.triangles, frames, STORED)
    portrait, skin = data.portraits[person.skin], np.zeros((len(scene.vertices), 6), np.float32)
    assert portrait.vertex_pixels is not None
    skin[: len(person.vertices)] = np.c_[
        portrait.vertex_pixels, photographed_share(data.model), data.model.skins[person.skin]
    ]
    blend = raster.blend(scene.triangles, skin)
    detail = (look_up(portrait.image, blend[..., :2]) + np.float32(8)) / (blend[..., 3:] + 8)
    colors = raster.blend(scene.triangles, scene.colors) * (1 + blend[..., 2:3] ** 4 * (detail - 1))
    return colors.clip(0, 255).reshape(-1, *STORED.shape, 3)


def photo_patch_examples(portraits: list[Portrait], axes: np.ndarray, stems: tuple[str, ...]) -> Examples:
    """Return the `colors` and `kind` of some points and of both irises, and the irises' `radius`."""
    kinds = np.r_[_KIND, [KINDS.index("iris")] * 2]
    frames = patch_frames(np.zeros((len(kinds), 3)), axes[kinds], np.r_[_IS_RIGHT, True, False])
    # A patch is taken to be flat, and the photograph to be taken from the front.
    offsets = np.einsum("rci,pij->prcj", STORED.xy, frames[:, :2, :2])
    wanted, rows = np.isin(kinds, [KINDS.index(stem) for stem in (*stems, "iris")]), []
    for portrait in portraits:
        corners = portrait.points[MODEL_POINTS.rows("exocanthion", "endocanthion")]
        x, y = (corners[1::2] - corners[::2]).mean(axis=0) / EYE_SPAN_MM
        centres = np.r_[portrait.points[_ROWS], portrait.irises[:, :2]][wanted]
        pixels = centres[:, None, None] + offsets[wanted] @ np.array([[x, y], [y, -x]])
        colors = look_up(portrait.image, pixels.reshape(-1, STORED.columns, 2)).reshape(-1, *STORED.shape, 3)
        radii = np.r_[np.zeros(len(centres) - 2), portrait.irises[:, 2] / np.hypot(x, y)]
        rows.append((colors, kinds[wanted], radii.astype(np.float32)))
    return dict(zip(("colors", "kind", "radius"), map(np.concatenate, zip(*rows, strict=True)), strict=True))


def patch_list(average: dict[str, np.ndarray]) -> Examples:
    """Return what the local network's users need: its points' `names` and `kinds`, and each kind's axis."""
    return {"names": np.array(_POINTS), "kinds": _KIND, "axes": patch_axes(average)}
