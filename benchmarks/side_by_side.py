"""face3d beside the MediaPipe baseline, in one run of the scoring script for each.

python benchmarks/side_by_side.py SCORE_PY

The script lies beside its `real` folder of labelled scans and frames. The baseline needs `uv`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import trimesh

PEAK_MEMORY = """
import face3d, re, sys
face3d.landmark(sys.argv[1])
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1000)
"""


def scored(*arguments):
    commands = [sys.executable, score], ["uv", "run", "--quiet", "--script", score, "--baseline"]
    runs = (subprocess.run([*c, *arguments], capture_output=True, text=True, check=True) for c in commands)
    return [json.loads(run.stdout) for run in runs]


def rows(ours, baseline):
    for section, results in ours.items():
        for name, result in results.items():
            print(f"{section}/{name}\n  face3d   {result}")
            if name in baseline.get(section, {}):
                print(f"  baseline {baseline[section][name]}")


def artec_as_obj(root):
    (root / "scans/artec").mkdir(parents=True)
    (root / "scans/studio").symlink_to(real / "scans/studio")
    for truth in (real / "scans/artec").glob("*.truth.json"):
        scan = truth.with_name(truth.name.removesuffix(".truth.json"))
        copy = root / "scans/artec" / f"{scan.stem}.obj"
        trimesh.load(scan, force="mesh", process=False).export(copy, digits=6)
        Path(f"{copy}.truth.json").write_bytes(truth.read_bytes())


if __name__ == "__main__":
    score = Path(sys.argv[1]).resolve()
    real = score.parent / "real"
    rows(*scored())
    with tempfile.TemporaryDirectory() as folder:
        artec_as_obj(Path(folder))
        rows(*({"as OBJ": {"artec": one["scans"]["artec"]}} for one in scored("scans", "--root", folder)))
    scan = min((real / "scans/artec").glob("*.ply"))
    print("peak memory, MB:", subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, scan], text=True))
