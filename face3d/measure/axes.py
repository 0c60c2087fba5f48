"""The axes along which heights, depths and slants are taken."""

import numpy as np

from face3d.core.errors import InputError
from face3d.core.result import Result
from face3d.core.transform import compose, rotation_of

#: The choices of axes: the face's own, or with the Frankfort plane level.
AXES = ("face", "frankfort")


def scan_to_upright(result: Result, axes: str, plane: np.ndarray | None) -> np.ndarray:
    """Return the (4, 4) similarity to the head's millimetres; for "frankfort", with that `plane` level.

    Only the plane's tilt counts, since the face tells left from right better than two ears do.
    """
    if axes not in AXES:
        raise InputError(f"Expected axes among {', '.join(AXES)}; received {axes!r}.")
    to_head = compose(np.eye(3), scale=result.unit.mm_per_unit) @ np.linalg.inv(result.pose)
    if axes == "face":
        return to_head
    if plane is None:
        raise InputError(
            f"{result.source}: expected an ear for the Frankfort plane, but neither was seen. If one "
            'shows, landmark it with the scheme "head"; else use the face\'s own axes.'
        )
    _, rise, run = to_head[:3, :3] @ plane[:3, 2]
    return compose(rotation_of(np.array([1.0, 0, 0]), np.arctan2(rise, run))) @ to_head
