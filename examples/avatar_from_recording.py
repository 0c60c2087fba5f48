"""From a depth recording to a scan, a GLB with ARKit's 52 morph targets, and the take that drives it.

    python examples/avatar_from_recording.py [RECORDING]

It needs the `viewer` extra. Each frame of take.json holds the `rotation`, `translation` and `weights` of the
GLB's node, as glTF defines them, for the nearest face.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import face3d

# A camera has y down and z away, in millimetres; glTF has y up and z towards the viewer, in metres.
CAMERA_TO_GLTF = np.diag([1.0, -1.0, -1.0])

recording = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "sample_scans/recording"
output = Path("avatar")
output.mkdir(exist_ok=True)

tracker, take = face3d.Tracker(), []
with face3d.open_stream(recording) as frames:
    for number, frame in enumerate(frames):
        if faces := tracker.update(frame):
            nearest = min(faces, key=lambda face: face.pose[2, 3])
            pose = CAMERA_TO_GLTF @ nearest.pose[:3]
            take.append(
                {
                    "frame": number,
                    "time_s": frame.time_s,
                    "rotation": Rotation.from_matrix(pose[:, :3]).as_quat().tolist(),
                    "translation": (pose[:, 3] / 1000).tolist(),
                    "weights": list(nearest.expression.values()),  # in the order of the morph targets
                }
            )

with face3d.open_stream(recording) as frames:
    scan = face3d.reconstruct(frames)
scan.save(output / "scan.ply")

registration = face3d.register(scan)
# A clear expression would add to the take's. Lower weights may be the face's own build.
if max(registration.expression.values()) > 0.6:
    registration = registration.neutral()
registration.save(output / "face.glb")
(output / "take.json").write_text(json.dumps({"targets": list(registration.expression), "frames": take}))

print(*scan.notes, f"Saved scan.ply, face.glb and take.json, with {len(take)} frames, in {output}.", sep="\n")
