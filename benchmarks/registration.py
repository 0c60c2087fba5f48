"""Dense registration: fit to real scans, and accuracy on simulated people.

Run ``python benchmarks/registration.py SHARED``, where SHARED holds ``real/scans/artec`` and ``training``.
It exits non-zero if a target is missed.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import face3d
from face3d.core.closest import closest_points
from face3d.core.names import INDEX
from face3d.core.transform import apply, procrustes
from face3d.dense.mesh import lengths
from face3d.dense.side_points import side_weights
from face3d.dense.template import load_template
from face3d.io.scans import read_scan
from face3d.measure.calipers import SIDE_POINTS
from face3d.shape.pose import to_head
from face3d.training.simulate import Simulator, Traits
from face3d.training.simulator.deformities import bell
from face3d.training.simulator.meshes import random_pose
from face3d.training.simulator.scanners import range_scan, view_rotation
from face3d.training.simulator.scenes import bare

DISTANCES = [
    *((f"{stem}_r", f"{stem}_l") for stem in ("exocanthion", "endocanthion", "alare", "cheilion")),
    *(("nasion", "subnasale"), ("nasion", "gnathion"), ("subnasale", "pronasale")),
    *(("subnasale", "stomion"), ("subnasale", "gnathion"), ("endocanthion_l", "exocanthion_l")),
]
SWELLING_MM, SWELLING_WIDTH_MM = 3.0, 12.0


def registered(scan):
    return face3d.register(scan, face=0)


def surface_distances_mm(scan, registration):
    """Measure with a search that the registration itself does not use."""
    to_mm = registration.face.mm_per_unit
    places = registration.vertices[registration.covered] * to_mm
    return lengths(closest_points(scan.vertices * to_mm, scan.triangles, places, 2.5) - places)


def real_scans(folder):
    rows = []
    for scan in (read_scan(path) for path in sorted(folder.iterdir()) if path.suffix != ".json"):
        registration = registered(scan)
        folds = len(load_template().topology.folded(registration.vertices))
        distances = surface_distances_mm(scan, registration)
        rows.append((distances.mean(), distances.max(), registration.covered.mean(), folds))
    mean, farthest, covered, folds = np.transpose(rows)
    print(f"artec, {len(rows)} scans: {covered.mean():.0%} covered")
    print(f"  farthest covered vertex {farthest.max():.2f} mm")
    return [
        ("artec: mean distance to the surface on the worst scan, mm", mean.max(), 0.2),
        ("artec: folded triangles", folds.sum(), 0),
    ]


def spans(points):
    return np.array([np.linalg.norm(points[INDEX[a]] - points[INDEX[b]]) for a, b in DISTANCES])


def correspondence(simulator, people):
    """Scan people of every age, expression and condition, with hair, glasses and a scanner's faults."""
    template, errors, by_area, distances, sides, seen = load_template(), [], [], [], [], []
    for _ in range(people):
        person = simulator.person(Traits(beard=False))
        scan, truth = simulator.scan(person)
        try:
            registration = face3d.register(scan, face=0, unit="mm")
        except face3d.NoFaceError:
            continue
        upright = apply(procrustes(truth.points, person.landmarks, scale=False), registration.vertices)
        true = person.vertices[template.head_vertices]
        error, covered = lengths(upright - true), registration.covered
        errors.append(error[covered].mean())
        by_area.append(np.average(error, weights=template.areas * covered))
        distances.append(spans(template.to_landmarks @ upright) - spans(template.to_landmarks @ true))
        weights = side_weights(template, apply(to_head(person.landmarks, template.landmarks), true))
        true_sides = apply(procrustes(person.landmarks, truth.points, scale=False), weights @ true)
        sides.append(lengths(registration.landmarks.points - true_sides) / registration.landmarks.sigma_mm)
        seen.append(registration.landmarks.visible)
    print(f"simulated, {len(errors)} of {people} people found: {np.mean(by_area):.2f} mm weighted by area")
    print(f"  median person {np.median(errors):.2f} mm, worst {np.max(errors):.2f} mm")
    for stem in dict.fromkeys(name[:-2] for name in SIDE_POINTS):
        columns = np.char.startswith(SIDE_POINTS, stem)
        for label, mask in (("seen", columns & np.array(seen)), ("inferred", columns & ~np.array(seen))):
            if mask.any():
                ratio = np.sqrt(np.mean(np.array(sides)[mask] ** 2))
                print(f"  {stem}, {mask.sum()} {label}: error {ratio:.2f} times the stated sigma")
    return [
        ("simulated: mean correspondence error, mm", np.mean(errors), 1.5),
        ("simulated: mean error of distances on the mesh, mm", np.abs(distances).mean(), 1.0),
    ]


def swelling(simulator, people):
    """Scan each person twice, with different noise and poses, and a cheek swollen the second time."""
    template, rng, errors = load_template(), simulator.rng, []
    views = [view_rotation(yaw, -8) for yaw in (-30, 30)]
    for number in range(people):
        person = simulator.person(Traits("adult", "neutral", beard=False))
        skin = person.vertices[template.head_vertices].astype(float)
        peak = lengths(template.vertices - ((-1) ** number * 46, -12, -42)).argmin()
        rise = SWELLING_MM * bell(person.vertices, skin[peak], SWELLING_WIDTH_MM)
        moved = person.vertices + np.outer(rise, template.topology.normals(skin)[peak])
        pair = []
        for one in (person, replace(person, vertices=np.float32(moved))):
            scan = range_scan(bare(simulator.model, one), views, rng, color=True, step=1.3)
            pose = random_pose(rng, rng.normal(0, 100, 3))
            pair.append((registered(scan.transformed(pose)), pose))
        (before, pose), (after, _) = pair
        # Read as a user would, over the top of the swelling, and held to the truth at those same places.
        truth = SWELLING_MM * bell(before.vertices, apply(pose, skin[peak]), SWELLING_WIDTH_MM)
        found = face3d.change(before, after).distance_mm
        errors.append(np.nanmean((found - truth)[truth > 0.85 * SWELLING_MM]))
    print(f"swelling, {people} people: errors {np.round(errors, 2).tolist()} mm")
    return [("simulated: mean error of a 3 mm swelling, mm", np.abs(errors).mean(), 0.3)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--people", type=int, default=40, help="simulated people; a quarter get a swelling")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        results = real_scans(arguments.shared / "real/scans/artec")
        simulator = Simulator(arguments.shared / "training", seed=2)
        results += correspondence(simulator, arguments.people) + swelling(simulator, arguments.people // 4)
    for label, value, target in results:
        print(f"{label}: {value:.3g} (target {target}){'' if value <= target else ' MISSED'}")
    return int(not all(value <= target for _, value, target in results))


if __name__ == "__main__":
    sys.exit(main())
