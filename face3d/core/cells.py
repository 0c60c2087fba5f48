"""A spatial hash, for finding a point's neighbours inside compiled loops."""

import numpy as np

from face3d.core.jit import kernel

Cells = tuple[np.ndarray, np.ndarray, np.ndarray, float]


@kernel
def cell_key(x: float, y: float, z: float) -> int:
    """Return the number of the unit cube that holds a point. Numbers repeat every million cubes."""
    i, j, k = int(np.floor(x)) & 0xFFFFF, int(np.floor(y)) & 0xFFFFF, int(np.floor(z)) & 0xFFFFF
    return (i << 40) | (j << 20) | k


@kernel
def new_table(most: int) -> np.ndarray:
    """Return an empty table of (key, value) rows with room for `most` keys."""
    size = 16
    while size < 1.3 * most:
        size *= 2
    return np.full((size, 2), -1, np.int64)


@kernel
def find_slot(table: np.ndarray, key: int) -> int:
    """Return the row that holds `key`, or else the free row where it belongs."""
    mask = len(table) - 1
    slot = (((key ^ (key >> 29)) * 0x2545F4914F6CDD1D) >> 33) & mask
    while table[slot, 0] != key and table[slot, 0] >= 0:
        slot = (slot + 1) & mask
    return slot


@kernel
def sort_into_cells(points: np.ndarray, radius: float) -> Cells:
    """Index finite points for a search within `radius`. Columns after x, y and z are carried along."""
    table, cell_of = new_table(len(points)), np.empty(len(points), np.int64)
    starts, count = np.zeros(len(points) + 1, np.int64), 0
    for i in range(len(points)):
        key = cell_key(points[i, 0] / radius, points[i, 1] / radius, points[i, 2] / radius)
        slot = find_slot(table, key)
        if table[slot, 0] < 0:
            table[slot, 0], table[slot, 1] = key, count
            count += 1
        cell_of[i] = table[slot, 1]
        starts[cell_of[i]] += 1
    for cell in range(count):
        starts[cell + 1] += starts[cell]
    ordered = np.empty_like(points)
    for i in range(len(points)):
        starts[cell_of[i]] -= 1
        for axis in range(points.shape[1]):
            ordered[starts[cell_of[i]], axis] = points[i, axis]
    return table, starts, ordered, radius


@kernel
def neighbouring_cell(table: np.ndarray, x: float, y: float, z: float, step: int) -> int:
    """Return the index of one of the 27 cubes around a point, or -1 if it is empty."""
    return table[find_slot(table, cell_key(x + step % 3 - 1, y + step // 3 % 3 - 1, z + step // 9 - 1)), 1]


@kernel
def gather(cells: Cells, centre: np.ndarray, offsets: np.ndarray) -> int:
    """Write the neighbours of `centre`, relative to it, into (N + 1, 3) `offsets`; return their number."""
    table, starts, points, radius = cells
    cx, cy, cz = centre[0], centre[1], centre[2]
    count = 0
    for step in range(27 if np.isfinite(cx + cy + cz) else 0):
        cell = neighbouring_cell(table, cx / radius, cy / radius, cz / radius, step)
        if cell >= 0:
            for i in range(starts[cell], starts[cell + 1]):
                x, y, z = points[i, 0] - cx, points[i, 1] - cy, points[i, 2] - cz
                offsets[count, 0], offsets[count, 1], offsets[count, 2] = x, y, z
                count = min(count + (x * x + y * y + z * z < radius * radius), len(offsets) - 1)
    return count
