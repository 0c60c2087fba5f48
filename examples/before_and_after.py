"""A surgeon's before and after: the change by region, asymmetry, z-scores and a printable record.

    python examples/before_and_after.py [BEFORE AFTER AGE SEX]

Without arguments, it simulates an operation by moving the lower face of a sample scan 5 mm forward. It
writes into before-and-after/.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import face3d
from face3d.io.scans import read_scan
from face3d.report import write_record

SAMPLE = Path(__file__).parents[1] / "sample_scans/adult.ply"


def simulate_operation(path: Path) -> Path:
    """Write the sample scan with its lower face advanced."""
    scan = read_scan(SAMPLE)
    face = face3d.landmark(scan)
    up, forward = face.pose[:3, 1], face.pose[:3, 2]
    below_mouth_mm = (face["stomion"] - scan.vertices) @ up
    advance_mm = 5 * np.clip(below_mouth_mm / 12, 0, 1)
    replace(scan, vertices=scan.vertices + np.outer(advance_mm, forward)).save(path)
    return path


if len(sys.argv) not in (1, 5):
    sys.exit(__doc__)
output = Path("before-and-after")
output.mkdir(exist_ok=True)
before, after, years, sex = sys.argv[1:] or (
    SAMPLE,
    simulate_operation(output / "advanced.ply"),
    30,
    "female",
)
age = float(years)

earlier, later = face3d.register(before), face3d.register(after)
change = face3d.change(earlier, later)  # aligned on the forehead and the nasal root
change.save(output / "change.pdf")
for name in ("forehead", "nose", "lower_lip", "chin"):
    region = change.regions[name]
    print(f"{name}: {region.shift_mm[2]:+z.1f} mm forward, {region.volume_ml:+z.1f} ml")

print(f"The chin lies {face3d.asymmetry(later).deviations_mm['pogonion']:+z.1f} mm to the subject's left.")

norms = face3d.Norms("ansur2")
for name, z in norms.z_scores(later.face.measurements(registration=later), age=age, sex=sex).items():
    print(f"{name}: z = {z:+z.1f}")
print(norms.caveat)

record = write_record(after, output / "record.html", previous=before, age=age, sex=sex)
print(*record.warnings, f"Open {record.path} in a browser, and print it.", sep="\n")
