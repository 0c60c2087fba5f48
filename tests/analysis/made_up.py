"""Faces and files whose right answers are known without running the models."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from face3d import Face, Landmarks
from face3d.cli import app
from face3d.core.names import INDEX, MODEL_POINTS
from face3d.core.result import Result
from face3d.core.transform import apply, compose
from face3d.core.units import Unit
from face3d.io.sheets import csv_text
from face3d.models import Models

MM = Unit.given("mm")


def made_face(seed=None, unit=MM, unseen=(), source="scan", **places):
    """The average face with some points put elsewhere, in a random pose if there is a seed."""
    points = Models().arrays("average")["landmarks"].astype(float)
    for name, place in places.items():
        points[INDEX[name]] = place
    pose = np.eye(4)
    if seed is not None:
        rng = np.random.default_rng(seed)
        pose = compose(Rotation.random(random_state=rng).as_matrix(), rng.normal(0, 100, 3))
    seen = [name not in unseen for name in MODEL_POINTS]
    marks = Landmarks.from_points(MODEL_POINTS, apply(pose, points / unit.mm_per_unit), seen)
    marks = replace(marks, sigma_mm=np.full(len(marks), 0.8))
    return Face(Result(marks, pose, unit, 1.0, source))


def write_points(path, points):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [[name, *map(float, place)] for name, place in points.items()]
    path.write_text(csv_text([["name", "x", "y", "z"], *rows]), encoding="utf-8")
    return path


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
