"""Each rater's points on each scan, read from their files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.core.result import Result
from face3d.face import load_face
from face3d.measure.placed_points import result_of
from face3d.study.case import Case
from face3d.study.landmark_files import holds_landmarks_alone
from face3d.study.loader import open_study
from face3d.study.paths import AnyPath, Paths, is_result
from face3d.study.references import pair_with_scans, placed_points, recipe_for
from face3d.study.settings import Settings
from face3d.study.workers import Failure, run_all

#: The name of face3d among the raters.
FACE3D = "face3d"
# If most of a rater's points lie this far from another's, they are of another scan.
_ELSEWHERE_MM = 15.0


def named_raters(raters: Iterable[AnyPath] | Mapping[str, AnyPath]) -> dict[str, Path]:
    """Return each rater's folder or file, under the name that was given or else the path's own."""
    if isinstance(raters, Mapping):
        named = {str(name): Path(path) for name, path in raters.items()}
    else:
        paths = [Path(path) for path in ([raters] if isinstance(raters, str | PathLike) else raters)]
        names = [path.resolve().name.partition(".")[0] for path in paths]
        named = dict(zip(names if len(set(names)) == len(names) else map(str, paths), paths, strict=True))
    if len({path.resolve() for path in named.values()}) < len(named):
        raise InputError("Expected other files for each rater, received one path twice. Give each once.")
    return named


def results_by_scan(
    paths: Mapping[str, Path], scans: Paths | None, settings: Settings, scheme: str | None, jobs: int | None
) -> tuple[dict[Path, dict[str, Result]], list[str]]:
    """Return each scan's result by each rater who has one, and warnings about what was left out."""
    first = next(iter(paths.values()))
    study = open_study(first if scans is None else scans, settings, landmark_files=True)
    # A rater's own copy of a scan only lends its name.
    named = [
        Path(case.name) if scans is None and case.scan.is_relative_to(first) else case.scan for case in study
    ]
    results, warnings = {scan: dict[str, Result]() for scan in named}, [] if scans is None else study.warnings
    for case, face in zip(study, run_all(Case.landmark, study.cases, jobs), strict=True) if scans else ():
        if isinstance(face, Failure):
            warnings.append(f"{case.scan} has no points by {FACE3D}: {face.reason}")
        else:
            seen = np.array(face.result.landmarks.names)[face.result.landmarks.visible].tolist()
            results[case.scan][FACE3D] = replace(face.result, landmarks=face.result.landmarks.picked(seen))
    for rater, path in paths.items():
        paired, unpaired = pair_with_scans(named, path, scheme, exports=holds_landmarks_alone(path))
        warnings += [
            f"{one.name} by {rater} matches no scan of the first, and was left out." for one in unpaired
        ]
        for scan, one in paired.items():
            marks, recipe, like = placed_points(one), recipe_for(one, scheme), results[scan].get(FACE3D)
            try:
                if is_result(one.path) and load_face(one.path).rejected:
                    raise InputError(f"{one.path} was rejected in the viewer.")
                results[scan][rater] = result_of(marks, recipe, str(one.path), settings.unit, like)
            except InputError as error:
                warnings.append(f"{error} It was left out.")
    return results, warnings


def on_one_scan(results: Mapping[str, Result], warnings: list[str]) -> dict[str, Result]:
    """Return the results that lie where the first does, if their unit is known, and warn of the others."""
    kept: dict[str, Result] = {}
    for rater, one in results.items():
        first = next(iter(kept.values()), one)
        apart = np.linalg.norm(
            first.landmarks.picked(one.landmarks.names).points - one.landmarks.points, axis=1
        )
        if one.unit.basis == "estimated":
            warnings.append(f"{one.source} was left out: its scale was only estimated. State the unit.")
        elif np.mean(apart * first.unit.mm_per_unit > _ELSEWHERE_MM) > np.mean(apart >= 0) / 2:
            warnings.append(
                f"{one.source} was left out: it is far from {first.source}. Check its unit and scan."
            )
        else:
            kept[rater] = one
            warnings += [f"{one.source}: {note}" for note in one.notes]
    return kept
