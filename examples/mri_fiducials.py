"""Nasion and the preauricular points for MNE, and the head's size, from an MRI.

    python examples/mri_fiducials.py [VOLUME [T1]]

It needs the `medical` extra. Without a volume, it simulates one. MNE's coordinates are defined by the
subject's mri/T1.mgz from FreeSurfer: give that as VOLUME, or as T1 after the NIfTI or DICOM that it was made
from. MNE's own file is then written, if MNE is installed.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import nibabel
import numpy as np

import face3d

FIDUCIALS = {"nasion": "nasion", "lpa": "preauricular_l", "rpa": "preauricular_r"}


def simulate_mri(path: Path) -> Path:
    """Write a T1 of an adult who does not exist."""
    from face3d.training.simulate import Simulator, Traits
    from face3d.training.simulator.scenes import bare
    from face3d.training.simulator.volumes import head_volume

    simulator = Simulator()
    simulator.rng = np.random.default_rng(0)
    person = simulator.person(Traits("adult", "neutral", "closed", "none", beard=False))
    box = np.array([[-110.0, -110, -245], [110, 165, 20]])
    image = nibabel.MGHImage(*head_volume(bare(simulator.model, person), "t1", box, 2.0, simulator.rng))
    image.slicer[:, ::-1].to_filename(path)  # left, down and forward, as FreeSurfer stores a T1
    return path


output = Path("mri-fiducials")
output.mkdir(exist_ok=True)
volume = Path(sys.argv[1]) if len(sys.argv) > 1 else simulate_mri(output / "simulated.mgz")
stem = volume.name.split(".")[0]

t1_path = sys.argv[2] if len(sys.argv) > 2 else volume if volume.suffix == ".mgz" else None
t1 = nibabel.load(t1_path) if t1_path else None
# Surface RAS assumes these voxel axes; with any others, it would swap the sides or tip the head over.
if t1 and not (isinstance(t1, nibabel.MGHImage) and nibabel.aff2axcodes(t1.affine) == ("L", "I", "A")):
    sys.exit(
        f"{t1_path} is not conformed by FreeSurfer. Give the subject's mri/T1.mgz as the second argument."
    )

face = face3d.landmark(volume, scheme="head")
face.save(output / f"{stem}.mrk.json")  # for 3D Slicer
face.picture().save(output / f"{stem}.png")

sizes = face.measurements()
for name in ("head_circumference", "head_length", "head_width"):
    print(f"{name}: {sizes[name]:.0f} mm" if name in sizes else f"{name}: {sizes.withheld[name]}")

points, frame = np.array([face[name] for name in FIDUCIALS.values()]), f"the volume's {face.coordinates}"
if t1:
    if face.coordinates == "LPS":
        points *= (-1, -1, 1)
    to_surface_ras = t1.header.get_vox2ras_tkr() @ t1.header.get_ras2vox()
    points, frame = nibabel.affines.apply_affine(to_surface_ras, points), "FreeSurfer's surface RAS"

print(f"In {frame}, in mm:")
for name, (x, y, z) in zip(FIDUCIALS.values(), points, strict=True):
    seen = "seen" if face.visible[name] else "INFERRED"
    print(f"{name}: {x:.1f} {y:.1f} {z:.1f}, {seen}, expected error {face.sigma_mm[name]:.1f}")

if t1 and find_spec("mne"):
    import mne

    metres = dict(zip(FIDUCIALS, points / 1000, strict=True))
    montage = mne.channels.make_dig_montage(**metres, coord_frame="mri")
    mne.io.write_fiducials(output / f"{stem}-fiducials.fif", montage.dig, coord_frame="mri", overwrite=True)
else:
    print("No .fif was written:", "MNE is not installed." if t1 else "give the subject's mri/T1.mgz too.")
print(f"Saved in {output}. Look at {stem}.png before you use the points.")
