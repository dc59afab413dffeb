"""Carries tracks along their helices, in a uniform field and through no material. Units are cm, GeV and tesla.

Every function takes an array of helices of any shape, and other arguments that broadcast against it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import HELIX, Columns, Table

Reals = NDArray[np.float64]

GEV_PER_TESLA_CM = 0.00299792458
_PARAMETERS = ("y", "z", "sin_phi", "tan_lambda", "q_over_pt")
_ROWS, _COLUMNS = np.tril_indices(len(_PARAMETERS))
# Radians. Below it, a series takes the place of a quotient of two small numbers.
_SMALL_ANGLE = 1e-3


def _reals(helices: Table, *names: str) -> list[Reals]:
    return [np.asarray(helices[name], np.float64) for name in names]


def _sinc(angle: Reals) -> Reals:
    return np.sinc(angle / np.pi)


def _wrap(angle: Reals) -> Reals:
    return np.asarray(angle - 2 * np.pi * np.round(angle / (2 * np.pi)))


def helices_of(table: Columns, prefix: str = "") -> Table:
    """From the columns of an exported table. The prefixes of tracks.csv are "", "last_" and "beam_"."""
    helices = np.empty(np.shape(table[prefix + "alpha"]), HELIX)
    for name in ("alpha", "x", *_PARAMETERS):
        helices[name] = table[prefix + name]
    for index, (row, column) in enumerate(zip(_ROWS, _COLUMNS)):
        helices["covariance"][..., index] = table[f"{prefix}cov_{_PARAMETERS[row]}_{_PARAMETERS[column]}"]
    return helices


def helix_columns(helices: Table, prefix: str = "") -> dict[str, NDArray[np.float32]]:
    """The columns of an exported table, which helices_of() reads."""
    columns = {prefix + name: helices[name] for name in ("alpha", "x", *_PARAMETERS)}
    for index, (row, column) in enumerate(zip(_ROWS, _COLUMNS)):
        values = columns[f"{prefix}cov_{_PARAMETERS[row]}_{_PARAMETERS[column]}"] = helices["covariance"][..., index]
        if row == column:
            with np.errstate(invalid="ignore"):
                columns[f"{prefix}sigma_{_PARAMETERS[row]}"] = np.sqrt(values)
    return columns


def position(helices: Table) -> Reals:
    """Global x, y and z, along a last axis."""
    alpha, x, y, z = _reals(helices, "alpha", "x", "y", "z")
    return np.stack([x * np.cos(alpha) - y * np.sin(alpha), x * np.sin(alpha) + y * np.cos(alpha), z], axis=-1)


def momentum(helices: Table, charge_number: ArrayLike = 1) -> Reals:
    """Global px, py and pz, along a last axis. They are 0 where q_over_pt is, as it is without a field."""
    alpha, sin_phi, tan_lambda, q_over_pt = _reals(helices, "alpha", "sin_phi", "tan_lambda", "q_over_pt")
    pt = np.asarray(charge_number) / np.where(q_over_pt == 0, np.inf, np.abs(q_over_pt))
    phi = alpha + np.arcsin(sin_phi)
    return np.stack([pt * np.cos(phi), pt * np.sin(phi), pt * tan_lambda], axis=-1)


def covariance_matrix(helices: Table) -> Reals:
    """Of y, z, sin_phi, tan_lambda and q_over_pt, along two last axes."""
    matrix = np.empty((*np.shape(helices), 5, 5))
    matrix[..., _ROWS, _COLUMNS] = matrix[..., _COLUMNS, _ROWS] = helices["covariance"]
    return matrix


def _carry(helices: Table, path: Reals, to_alpha: Reals, to_x: Reals, bend: Reals) -> Table:
    """By `path` in the xy plane, which ends at `to_x` of the frame `to_alpha`. Curvature is `bend` * q_over_pt."""
    alpha, x, y, z, sin_phi, tan_lambda, q_over_pt = _reals(helices, "alpha", "x", *_PARAMETERS)
    curvature = bend * q_over_pt
    half = curvature * path / 2
    # Points and steps in the xy plane are complex numbers, in the new frame.
    rotation = np.exp(1j * (alpha - to_alpha))
    start_direction = rotation * np.exp(1j * np.arcsin(sin_phi))
    along_chord, direction = start_direction * np.exp(1j * half), start_direction * np.exp(2j * half)
    step = path * _sinc(half) * along_chord
    sinc_slope = np.where(np.abs(half) < _SMALL_ANGLE, -half / 3, (np.cos(half) - _sinc(half)) / half)
    inverse_cos = 1 / np.sqrt(1 - sin_phi**2)

    # By each parameter, at a fixed path: how the point, z and the direction's angle change.
    changes: list[tuple[Any, Any, Any]] = [
        (1j * rotation, 0, 0), (0j, 1, 0), (1j * step * inverse_cos, 0, inverse_cos), (0j, path, 0),
        (along_chord * (sinc_slope + 1j * _sinc(half)) * bend * path**2 / 2, 0, bend * path)]
    jacobian = np.zeros((*step.shape, 5, 5))
    jacobian[..., 3, 3] = jacobian[..., 4, 4] = 1
    for column, (point, by_z, angle) in enumerate(changes):
        back_to_plane = -point.real / direction.real
        jacobian[..., 0, column] = point.imag + direction.imag * back_to_plane
        jacobian[..., 1, column] = by_z + tan_lambda * back_to_plane
        jacobian[..., 2, column] = direction.real * (angle + curvature * back_to_plane)

    carried = np.empty(step.shape, HELIX)
    values = (to_alpha, to_x, ((x + 1j * y) * rotation + step).imag, z + tan_lambda * path, direction.imag, tan_lambda,
              q_over_pt)
    for name, value in zip(("alpha", "x", *_PARAMETERS), values):
        carried[name] = value
    covariance = jacobian @ covariance_matrix(helices) @ np.swapaxes(jacobian, -1, -2)
    carried["covariance"] = covariance[..., _ROWS, _COLUMNS]
    reached = np.isfinite(carried["y"] + carried["z"]) & (np.abs(carried["sin_phi"]) < 1)
    carried[~(reached & np.isfinite(carried["covariance"]).all(axis=-1))] = np.nan
    return carried


def to_plane(helices: Table, alpha: ArrayLike, x: ArrayLike, bz: ArrayLike) -> Table:
    """At the plane x of the frame that is turned by alpha, where they cross it toward +x.

    That is at most half a turn forward or back. A helix that does not get there is NaN throughout.
    """
    own_alpha, own_x, own_y, sin_phi, q_over_pt = _reals(helices, "alpha", "x", "y", "sin_phi", "q_over_pt")
    to_alpha, to_x = np.asarray(alpha, np.float64), np.asarray(x, np.float64)
    bend = -GEV_PER_TESLA_CM * np.asarray(bz, np.float64)
    with np.errstate(all="ignore"):
        curvature, turned = bend * q_over_pt, own_alpha - to_alpha
        phi = turned + np.arcsin(sin_phi)
        ahead = to_x - (own_x * np.cos(turned) - own_y * np.sin(turned))
        turn = _wrap(np.arcsin(np.sin(phi) + curvature * ahead) - phi)
        path = np.where(np.abs(turn) < _SMALL_ANGLE, ahead / np.cos(phi + turn / 2) / _sinc(turn / 2), turn / curvature)
        return _carry(helices, path, to_alpha, to_x, bend)


def to_radius(helices: Table, radius: ArrayLike, bz: ArrayLike, inward: bool = False) -> Table:
    """Where they cross that distance from the z axis outward, or inward, at most half a turn forward or back.

    In the new frame y is 0, and x is the radius, or its negative if inward. A helix that does not get there is NaN
    throughout.
    """
    alpha, x, y, sin_phi, q_over_pt = _reals(helices, "alpha", "x", "y", "sin_phi", "q_over_pt")
    to_x: Reals = np.where(np.asarray(radius) > 0, np.asarray(radius, np.float64) * (-1.0 if inward else 1.0), np.nan)
    bend = -GEV_PER_TESLA_CM * np.asarray(bz, np.float64)
    with np.errstate(all="ignore"):
        curvature, cos_phi = bend * q_over_pt, np.sqrt(1 - sin_phi**2)
        # The position's parts across and along the direction of flight, at both ends.
        across, along = x * sin_phi - y * cos_phi, x * cos_phi + y * sin_phi
        end_across = across + curvature * (to_x**2 - x**2 - y**2) / 2
        end_phi = np.arcsin(end_across / to_x)
        end_along = to_x * np.cos(end_phi)
        # 1 - curvature * (across - i along) turns as the direction does.
        turn = np.angle((1 - curvature * (end_across - 1j * end_along)) / (1 - curvature * (across - 1j * along)))
        path = np.where(curvature == 0, end_along - along, turn / curvature)
        return _carry(helices, path, _wrap(alpha + np.arcsin(sin_phi) + turn - end_phi), to_x, bend)
