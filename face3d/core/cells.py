"""A spatial hash, for finding a point's neighbours inside compiled loops."""

import numpy as np

from face3d.core.jit import loop, subroutine

#: A hash table's slots, each with a cube's number or -1, and each cube's key.
Table = tuple[np.ndarray, np.ndarray]
#: The table, where each cube's points start, the points in that order, and the cubes' size.
Cells = tuple[Table, np.ndarray, np.ndarray, float]

_FARTHEST = 1e15  # in cubes; it leaves out what is not finite


def number_cubes(points: np.ndarray, size: float, most: int) -> tuple[Table, np.ndarray, int]:
    """Give numbers to the first `most` cubes that hold (N, 3) points, in the order in which they are met.

    Returns the table, each point's cube or -1, and the number of cubes.
    """
    most = min(most, len(points))
    table = np.full(2 << int(0.65 * most).bit_length(), -1, np.int32), np.empty(most, np.int64)
    cube_of = np.full(len(points), -1, np.int32)
    return table, cube_of, _number(points, float(size), table, cube_of)


def sort_into_cells(points: np.ndarray, radius: float) -> Cells:
    """Index points for a search within `radius`. Columns after x, y and z are carried along."""
    table, cell_of, count = number_cubes(points, radius, len(points))
    starts, ordered = np.zeros(count + 1, np.int64), np.empty(points.shape)
    _sort(points, cell_of, starts, ordered)
    return table, starts, ordered, float(radius)


def within(points: np.ndarray, centre: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Return those of (N, 3) points that lie within `radius` of one (3,) place, and their distances."""
    rows, squares = np.empty(len(points), np.int64), np.empty(len(points))
    count = _within(points, *map(float, centre), float(radius), rows, squares)
    return points.take(rows[:count], axis=0), np.sqrt(squares[:count])


def room_to_gather(cells: Cells, rows: int = 3) -> np.ndarray:
    """Return an array with a column for each neighbour. `gather` writes its first three rows."""
    return np.empty((rows, len(cells[2]) + 1))


@subroutine
def neighbouring_cell(table: Table, x: float, y: float, z: float, step: int) -> int:
    """Return the number of one of the 27 unit cubes around a point, or -1 if it is empty."""
    slots, _ = table
    return slots[_slot(table, _key(x + step % 3 - 1, y + step // 3 % 3 - 1, z + step // 9 - 1))]


@subroutine
def gather(cells: Cells, at: np.ndarray, row: int, offsets: np.ndarray) -> int:
    """Write the neighbours of one of the (M, 3) places, relative to it, into `offsets`; count them."""
    table, starts, points, radius = cells
    cx, cy, cz = at[row, 0], at[row, 1], at[row, 2]
    count = np.uint64(0)  # Unsigned indices spare the test for counting from the end.
    for step in range(27 if abs(cx + cy + cz) < _FARTHEST * radius else 0):
        cell = neighbouring_cell(table, cx / radius, cy / radius, cz / radius, step)
        if cell >= 0:
            for i in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                x, y, z = points[i, 0] - cx, points[i, 1] - cy, points[i, 2] - cz
                offsets[0, count], offsets[1, count], offsets[2, count] = x, y, z
                count += np.uint64(x * x + y * y + z * z < radius * radius)
    return np.int64(count)  # type: ignore[return-value]


@subroutine
def _key(x: float, y: float, z: float) -> int:
    """Return the key of the unit cube that holds a point. Keys repeat every million cubes."""
    i, j, k = int(np.floor(x)) & 0xFFFFF, int(np.floor(y)) & 0xFFFFF, int(np.floor(z)) & 0xFFFFF
    return (i << 40) | (j << 20) | k


@subroutine
def _slot(table: Table, key: int) -> int:
    """Return the slot of the cube with this key, or else the free slot where it belongs."""
    slots, keys = table
    mask = len(slots) - 1
    slot = (((key ^ (key >> 29)) * 0x2545F4914F6CDD1D) >> 33) & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@loop
def _number(points: np.ndarray, size: float, table: Table, cube_of: np.ndarray) -> int:
    slots, keys = table
    count, last_key, cube = 0, -1, 0
    for i in range(len(points)):
        x, y, z = points[i, 0] / size, points[i, 1] / size, points[i, 2] / size
        if abs(x) + abs(y) + abs(z) < _FARTHEST:
            key = _key(x, y, z)
            if key != last_key:
                slot = _slot(table, key)
                if slots[slot] < 0:
                    if count == len(keys):
                        break
                    slots[slot], keys[count] = count, key
                    count += 1
                last_key, cube = key, slots[slot]
            cube_of[i] = cube
    return count


@loop
def _sort(points: np.ndarray, cell_of: np.ndarray, starts: np.ndarray, ordered: np.ndarray) -> None:
    for cell in cell_of:
        starts[cell] += cell >= 0
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for i, cell in enumerate(cell_of):
        if cell >= 0:
            starts[cell] -= 1
            for axis in range(points.shape[1]):
                ordered[starts[cell], axis] = points[i, axis]


@loop
def _within(
    points: np.ndarray, x: float, y: float, z: float, radius: float, rows: np.ndarray, squares: np.ndarray
) -> int:
    count = 0
    for i in range(len(points)):
        square = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
        if square < radius * radius:
            rows[count], squares[count] = i, square
            count += 1
    return count
