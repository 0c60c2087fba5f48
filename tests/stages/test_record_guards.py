"""The checks that the plain records make of what they are given."""

import numpy as np
import pytest

from face3d import Camera, Frame, InputError, Photo, Scan
from face3d.core.curves import Curve
from face3d.core.eyes import Eyes
from face3d.core.result import NeutralFace
from face3d.core.vault import Vault

CAMERA, POINTS = Camera(500, 500, 320, 240), np.zeros((2, 3))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Camera(500, 500, 320, 240, [0.1] * 12), "up to 8 finite distortion terms"),
        (lambda: Camera("500", 500, 320, 240), "a number of pixels for fx, received str"),
        (lambda: CAMERA.project(np.ones((4, 2))), r"points as a \(\.\.\., 3\) array"),
        (lambda: Photo(np.zeros((3, 8, 8)), CAMERA), "grey .* or RGB"),
        (lambda: Photo(np.zeros((8, 8)), CAMERA, np.zeros((4, 4))), "invertible 4 x 4"),
        (lambda: Frame(np.zeros((8, 8), np.uint8), CAMERA), "16-bit or float millimetres"),
        (lambda: Scan(POINTS, colors=POINTS), "2 uint8 colours"),
    ],
)
def test_a_users_arrays_are_checked(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Curve(POINTS, (True,), {}), "a flag for each"),
        (lambda: Eyes(POINTS, POINTS, POINTS), "two pupils"),
        (lambda: NeutralFace(("nasion",), POINTS), "one point for each name"),
        (lambda: Vault(np.eye(4), POINTS), "25 rings of 72"),
    ],
)
def test_the_parts_of_a_saved_result_are_checked(make, message):
    with pytest.raises(ValueError, match=message):
        make()
