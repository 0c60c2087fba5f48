"""A cohort's mean face and principal components, from what each scan covers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.core.transform import apply, procrustes, scale_of
from face3d.dense.alignment import check_shared
from face3d.dense.gappy_pca import gappy_pca
from face3d.dense.maps import save_map, save_rows
from face3d.dense.registration import Registration, known_mm_per_unit
from face3d.dense.template import Template, shared_template

_PROCRUSTES_ROUNDS = 3
_SHOWN_COMPONENTS, _SHOWN_DEVIATIONS = 3, 3

#: A registered face, and its row of the manifest.
Member = tuple[Registration, Mapping[str, str]]


@dataclass(frozen=True, eq=False)
class Cohort:
    """The shapes of N faces, in the head's frame and millimetres.

    Attributes
    ----------
    sources : tuple of str
    labels : tuple of mapping of str to str
        Each face's row of the manifest.
    mean : (V, 3) array
        Where it is not `covered`, only the model's estimate.
    covered : (V,) bool array
        The vertices that at least half of the scans cover, and at least two.
    counts : (V,) int array
        How many scans cover each vertex.
    components : (C, V, 3) array
        Orthonormal, the largest first; zero where the mean is not covered.
    scores : (N, C) array
        Each face is about ``mean + scores @ components``.
    explained : (C,) array
        Each component's share of all variance.
    sizes : (N,) array
        Each face's size against the mean's; NaN if its scale was only estimated.
    template : Template
    warnings : tuple of str
        Which scans were left out, and why.
    """

    sources: tuple[str, ...]
    labels: tuple[Mapping[str, str], ...]
    mean: np.ndarray
    covered: np.ndarray
    counts: np.ndarray
    components: np.ndarray
    scores: np.ndarray
    explained: np.ndarray
    sizes: np.ndarray
    template: Template
    warnings: tuple[str, ...] = ()

    @property
    def triangles(self) -> np.ndarray:
        """The (T, 3) triangles of `mean`."""
        return self.template.topology.triangles.copy()

    @property
    def deviations(self) -> np.ndarray:
        """The (C,) standard deviations of the scores."""
        return self.scores.std(axis=0, ddof=1)

    def shape(self, component: int, deviations: float) -> np.ndarray:
        """Return the (V, 3) mean moved by some standard deviations along a component, counted from 0."""
        return self.mean + deviations * self.deviations[component] * self.components[component]

    def save(self, folder: str | PathLike) -> None:
        """Write the mean, the first components' extremes, and tables of loadings, scores and variances."""
        folder, names = Path(folder), [f"pc{n + 1}" for n in range(len(self.components))]
        shade = np.where(self.covered, 0.0, np.nan)
        columns = {"covered": self.covered, "scans": self.counts}
        for name, component in zip(names, self.components, strict=True):
            columns |= {f"{name}_{axis}": row + shade for axis, row in zip("xyz", component.T, strict=True)}
        for suffix in (".ply", ".csv"):
            save_map(folder / f"mean{suffix}", self.template, self.mean, columns, shade)
        for n, name in enumerate(names[:_SHOWN_COMPONENTS]):
            for end, deviations in (("minus", -_SHOWN_DEVIATIONS), ("plus", _SHOWN_DEVIATIONS)):
                shape = self.shape(n, deviations)
                save_map(folder / f"{name}-{end}.ply", self.template, shape, {}, shade)
        ours, faces = ("scan", "size", *names, "format_version"), []
        for source, size, scores, labels in zip(
            self.sources, self.sizes, self.scores, self.labels, strict=True
        ):
            own = {f"manifest_{key}" if key in ours else key: cell for key, cell in labels.items()}
            faces.append(dict(zip(ours, (source, size, *scores), strict=False)) | own)
        save_rows(folder / "scores.csv", faces)
        variances = zip(names, self.deviations, self.explained, strict=True)
        save_rows(folder / "variance.csv", ({"component": n, "sd": sd, "share": s} for n, sd, s in variances))


class Superimposition(NamedTuple):
    """N faces after generalised Procrustes analysis: their (N, V, 3) `shapes`, and which (N, V) were `seen`.

    The rest is as in `Cohort`.
    """

    sources: tuple[str, ...]
    labels: tuple[Mapping[str, str], ...]
    template: Template
    shapes: np.ndarray
    seen: np.ndarray
    covered: np.ndarray
    mean: np.ndarray
    sizes: np.ndarray


def superimpose(members: Iterable[Member], most: int, keep_size: bool = False) -> Superimposition:
    """Lay up to `most` faces on their mean. They come one at a time, and only their vertices are kept."""
    sources, labels, known, template, shapes, seen = _gathered(members, most, keep_size)
    covered = seen.sum(axis=0) >= max(2, len(shapes) / 2)
    for source, mask in zip(sources, seen, strict=True):
        check_shared(mask & covered, f"that {source} shares with the cohort", "Leave that scan out.")
    areas, mean, sizes = template.areas * covered, template.vertices, np.ones(len(shapes))
    for _ in range(_PROCRUSTES_ROUNDS):
        scales = np.array(
            [scale_of(procrustes(mean, s, m * areas)) for s, m in zip(shapes, seen, strict=True)]
        )
        if not keep_size:
            sizes *= scales
            # The mean keeps the size of the faces whose size is known.
            usual = sizes[known].mean() if any(known) else sizes.mean()
            shapes *= (usual / scales)[:, None, None]
            mean, sizes = mean * usual, sizes / usual
        for shape, mask in zip(shapes, seen, strict=True):
            shape[:] = apply(procrustes(shape, mean, mask * areas, scale=False), shape)
        mean = shapes.mean(axis=0, where=(seen | ~covered)[..., None])
    sizes = np.where(known, scales if keep_size else sizes, np.nan)
    return Superimposition(tuple(sources), tuple(labels), template, shapes, seen, covered, mean, sizes)


def _gathered(
    members: Iterable[Member], most: int, keep_size: bool
) -> tuple[Sequence[str], Sequence[Mapping[str, str]], list[bool], Template, np.ndarray, np.ndarray]:
    """Return the names, labels, whose size is known, the shared mesh, vertices in mm and coverage."""
    sources, labels, known, template = [], [], [], None
    shapes, seen = np.empty((most, 0, 3)), np.empty((most, 0), bool)
    for row, (one, own) in enumerate(members):
        if template is None:
            template = one.template
            shapes, seen = np.empty((most, *one.vertices.shape)), np.empty((most, len(one.vertices)), bool)
        elif (shared := shared_template([template, one.template])) is not template:
            kept, template = template.rows_of(shared.head_vertices), shared
            shapes, seen = shapes.take(kept, axis=1), seen.take(kept, axis=1)
        face, part = one.face, one.on_template(template)
        shapes[row] = part.vertices * (known_mm_per_unit(face) if keep_size else face.mm_per_unit)
        seen[row] = part.covered
        sources.append(face.source)
        labels.append(own)
        known.append(face.unit.basis != "estimated")
    if template is None or len(sources) < 2:
        raise InputError(f"Expected a cohort of at least 2 faces, received {len(sources)}.")
    return sources, labels, known, template, shapes[: len(sources)], seen[: len(sources)]


def principal_components(faces: Superimposition, count: int) -> Cohort:
    """Return the faces' mean and at most `count` components. Their `shapes` are used up."""
    sources, labels, template, residuals, seen, covered, mean, sizes = faces
    residuals -= mean
    residuals *= (seen & covered)[..., None]
    known = np.repeat(seen | ~covered, 3, axis=1)
    found = gappy_pca(residuals.reshape(len(seen), -1), known, min(count, len(seen) - 1))
    modes = found.components.reshape(-1, *mean.shape) * covered[:, None]
    return Cohort(sources, labels, mean, covered, seen.sum(axis=0), modes, *found[1:], sizes, template)
