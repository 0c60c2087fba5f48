"""From a folder of scans to geomorph: landmarks, sliding curves and each specimen's labels.

    python examples/study_to_r.py [SCANS MANIFEST]

The manifest needs the columns `file` and `group`. Without arguments, the sample scans are used. Afterwards,
run `source("analysis.R")` in R, in the folder study-for-r/.
"""

import sys
from pathlib import Path

import face3d

ANALYSIS = """\
library(geomorph)

shapes <- readland.tps("study.tps", specID = "ID", readcurves = TRUE)
people <- read.csv("study.csv", fileEncoding = "UTF-8-BOM")
people <- people[match(paste0(sapply(dimnames(shapes)[[3]], URLdecode), ".json"), people$result), ]

shapes <- shapes[, , people$status == "ok"]
people <- people[people$status == "ok", ]
if (anyNA(shapes)) shapes <- estimate.missing(shapes, method = "TPS")

aligned <- gpagen(shapes, curves = as.matrix(read.csv("study.sliders.csv")))
plot(gm.prcomp(aligned$coords), col = factor(people$group))
"""

if len(sys.argv) not in (1, 3):
    sys.exit(__doc__)
output = Path("study-for-r")
output.mkdir(exist_ok=True)
if sys.argv[1:]:
    scans, manifest, jobs = *sys.argv[1:], None  # every core
else:
    scans, manifest, jobs = Path(__file__).parents[1] / "sample_scans/*.ply", output / "samples.csv", 1
    manifest.write_text("file,group\nadult.ply,control\ninfant.ply,control\ncleft.ply,cleft\n")

# The scheme "head" brings the curves.
study = face3d.landmark_study(scans, output, manifest=manifest, scheme="head", jobs=jobs)
for case in study.rows:
    print(f"{case.name} ({case.labels.get('group')}): {case.status}", case.reason)

(output / "analysis.R").write_text(ANALYSIS)
print(*study.warnings, "Saved:", *study.tables, output / "analysis.R", sep="\n")
