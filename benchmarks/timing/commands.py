"""The command line, from a process's start to its end."""

import os
import re
import subprocess
import sys
import tempfile

from timing import Row, Side


def command(words, *, warm_up=False, cores=None, first_run=False):
    """Return the side that runs `words`, in which IN is the input and OUT a new folder."""

    def prepare(path):
        def job():
            with tempfile.TemporaryDirectory() as folder:
                places = {"IN": str(path), "OUT": folder}
                filled = [re.sub("^(IN|OUT)", lambda name: places[name[0]], word) for word in words.split()]
                environment = os.environ | ({"NUMBA_CACHE_DIR": f"{folder}/cache"} if first_run else {})
                environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
                python = [sys.executable, "-m", "face3d"]
                subprocess.run([*python, *filled], env=environment, check=True, stdout=subprocess.DEVNULL)

        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
        return job

    return Side(prepare, warm_up=warm_up)


_LANDMARK = "landmark IN -o OUT"
_RECORD = "record IN --previous IN --age 30 --sex f -o OUT/record.html"
ROWS = [
    Row("`face3d --help`", "nothing", command("--help", warm_up=True), times=(1,)),
    Row("`face3d landmark`, first run", "colored.ply", command(_LANDMARK, first_run=True), times=(1,)),
    Row("`face3d landmark`, PLY", "colored.ply", command(_LANDMARK, warm_up=True)),
    Row("`face3d landmark`, OBJ", "textured.obj", command(_LANDMARK, warm_up=True)),
    Row("`face3d landmark`, MRI", "volume.nii", command(f"{_LANDMARK} --scheme head", warm_up=True)),
    Row("`face3d maps`", "colored.ply", command("maps IN -o OUT", warm_up=True)),
    Row("`face3d compare change`", "colored.ply", command("compare change IN IN -o OUT", warm_up=True)),
    Row("`face3d register`", "colored.ply", command("register IN -o OUT", warm_up=True)),
    Row("`face3d record`, two visits", "colored.ply", command(_RECORD, warm_up=True)),
    Row("`face3d track`", "recording", command("track IN -o OUT/faces.jsonl", warm_up=True)),
    Row("`face3d reconstruct`", "recording", command("reconstruct IN -o OUT/head.ply", warm_up=True)),
    Row("`face3d landmark`, one core", "study", command(_LANDMARK, cores=1)),
    Row("`face3d landmark`, two cores", "study", command(_LANDMARK, cores=2)),
    Row("`face3d measure`", "results", command("measure IN -o OUT/measurements.csv")),
    Row("`face3d reliability`", "raters", command("reliability IN/a IN/b -o OUT")),
    Row("`face3d compare cohort`", "study", command("compare cohort IN -o OUT"), times=(1,)),
]
