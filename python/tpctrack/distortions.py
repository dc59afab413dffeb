"""A distortion map, as a sender needs it."""

import math
import struct
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from .arrays import Columns
from .v1 import conditions_pb2

# These five are those of the program's own reader, so that one table gives one hash in both.
_MAX_POINTS = 1 << 21
_MAX_DISTORTION = 30
_STEP_TOLERANCE = 0.04
_SAME_COORDINATE = 1e-5
_SAME_VALUE = 1e-3

_AXES = ("r", "phi", "z")
_VALUES = ("dr", "drphi", "dz")
# The first value, the last, and their number.
_Axis = tuple[float, float, int]


def _column(table: Columns, name: str) -> NDArray[np.float64]:
    try:
        values = np.asarray(table[name], np.float32)
    except (KeyError, ValueError) as error:
        raise ValueError(f"a distortion map needs a column of numbers named {name}") from error
    limit = _MAX_DISTORTION if name in _VALUES else 1e6
    if len(wrong := np.flatnonzero(~(np.abs(values) <= limit))):
        raise ValueError(f"{name} of row {wrong[0]} is {values[wrong[0]]}, not a number within {limit:g} of 0")
    # Adding 0 turns -0 into 0.
    return values.astype(np.float64) + 0.0


def _place_on_axis(name: str, values: NDArray[np.float64]) -> tuple[_Axis, NDArray[np.int64]]:
    """Gives each value's index too."""
    distinct = np.unique(values)
    stations = distinct[np.diff(distinct, prepend=-np.inf) > _SAME_COORDINATE * np.ptp(distinct)]
    if len(stations) < 2 and name != "phi":
        raise ValueError(f"every {name} is {stations[0]:g}, but a grid needs at least two")
    steps = (values - stations[0]) / (np.ptp(stations) or 1) * (len(stations) - 1)
    if np.abs(steps - np.rint(steps)).max() > _STEP_TOLERANCE:
        raise ValueError(f"the grid is not regular: the {len(stations)} values of {name} are not evenly spaced")
    return (float(stations[0]), float(stations[-1]), len(stations)), np.rint(steps).astype(np.int64)


def _from_zero(phi: _Axis, grid: NDArray[Any]) -> tuple[float, NDArray[Any]]:
    """Gives the first phi at or after 0, and the grid once round from there."""
    first, last, count = phi
    if count > 1:
        step = (last - first) / (count - 1)
        if abs(last - first - math.tau) <= _STEP_TOLERANCE * step:
            if np.abs(grid[:, 0] - grid[:, -1]).max() > _SAME_VALUE:
                raise ValueError("the last phi is a whole turn from the first, but the values differ")
            grid, count = grid[:, :-1], count - 1
        elif abs(count * step - math.tau) > _STEP_TOLERANCE * step:
            raise ValueError(f"phi goes from {first:g} to {last:g}, but must go once round in radians"
                             + "; these seem to be degrees" * (last - first > 2 * math.tau))
    start = first / math.tau * count if count > 1 else 0
    if abs(start - round(2 * start) / 2) <= _STEP_TOLERANCE:
        start = round(2 * start) / 2
    return start % 1 * math.tau / count, np.roll(grid, math.floor(start), axis=1)


def _read_side(side: int, columns: dict[str, NDArray[np.float64]]) -> tuple[dict[str, Any], NDArray[Any]]:
    """Gives the message's fields for the grid, and the values by r, phi and height."""
    (r, phi, z), indices = zip(*(_place_on_axis(name, columns[name]) for name in _AXES))
    if r[2] * phi[2] * z[2] > len(indices[0]):
        raise ValueError(f"side {side} lacks some of the {r[2]} x {phi[2]} x {z[2]} points of its grid")
    values = np.stack([columns[name] for name in _VALUES], axis=1)
    grid = np.full((r[2], phi[2], z[2], 3), np.nan)
    grid[indices] = values
    if np.isnan(grid).any() or (grid[indices] != values).any():
        raise ValueError(f"side {side} has a point twice, with other values or in place of another")
    first_phi, grid = _from_zero(phi, grid)
    lowest, highest = sorted([side * z[0] + 0.0, side * z[1] + 0.0])
    if highest < -lowest / 2:
        raise ValueError(f"side {side} has z from {z[0]:g} to {z[1]:g}, but side 1 is z > 0 and side -1 is z < 0")
    fields = dict(first_r=r[0], last_r=r[1], r_count=r[2], first_phi=first_phi, phi_count=grid.shape[1],
                  first_height=lowest, last_height=highest, height_count=z[2])
    return fields, grid[:, :, ::side]


class DistortionMap:
    """From a table with the columns side, r, phi, z, dr, drphi and dz. Raises ValueError if they make no map."""

    def __init__(self, table: Columns) -> None:
        columns = {name: _column(table, name) for name in ("side", *_AXES, *_VALUES)}
        side_of = columns.pop("side")
        if any(column.shape != (side_of.size,) for column in columns.values()) or side_of.size > _MAX_POINTS:
            raise ValueError(f"a distortion map's columns need one length, of at most {_MAX_POINTS}")
        if (np.abs(side_of) != 1).any() or 1 not in side_of:
            raise ValueError("side must be 1 for z > 0 and, in a TPC with two sides, -1 for z < 0")
        fields, grids = zip(*(_read_side(side, {name: column[side_of == side] for name, column in columns.items()})
                              for side in (1, -1) if side in side_of))
        if fields[0] != fields[-1]:
            raise ValueError("the two sides need the same grid")
        values = np.stack(grids).astype("<f4").tobytes()
        self.body: bytes = conditions_pb2.DistortionMap(sides=len(grids), values=values,
                                                        **fields[0]).SerializeToString()
        axes = struct.pack("<IffIfIffI", len(grids), *fields[0].values())
        self.hash: int = xxhash.xxh3_64_intdigest(values, xxhash.xxh3_64_intdigest(axes))
