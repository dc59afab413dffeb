#!/usr/bin/python3
"""Finds the K0s peak in exported tracks, as docs/tutorial.md explains. usage: k0s.py TABLES BZ [MIN_SIGMAS]"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tpctrack
from numpy.typing import NDArray

Array = NDArray[Any]

# Units are cm and GeV.
PION_MASS = 0.13957
MIN_CLUSTERS = 30
MAX_MISS_SIGMAS = 3
MAX_DECAY_RADIUS = 20
MAX_PARENT_MISS = 1
MASS_EDGES = np.linspace(0.45, 0.55, 51)


def read_table(path: Path) -> Array:
    with path.open() as file:
        columns = [(name, float) for name in file.readline().strip().split(",")]
        return np.loadtxt(file, columns, delimiter=",", ndmin=1)


def dot(a: Array, b: Array) -> Array:
    return np.asarray(np.sum(a * b, axis=-1))


def choose_pairs(tracks: Array, collision: Array, min_sigmas: float) -> Iterator[tuple[Array, Array]]:
    """Positive and negative pions that miss the collision by `min_sigmas`, a batch at a time."""
    off_z = tracks["dca_z"] - collision[2]
    sigmas = np.hypot(tracks["dca_xy"] / tracks["sigma_dca_xy"], off_z / tracks["sigma_dca_z"])
    pions = tracks[(tracks["clusters"] >= MIN_CLUSTERS) & (tracks["mass"] < 0.2) & (sigmas >= min_sigmas)]
    helices = tpctrack.helices_of(pions, "beam_")
    positive, negative = helices[helices["q_over_pt"] > 0], helices[helices["q_over_pt"] < 0]
    for batch in np.array_split(positive, 1 + len(positive) * len(negative) // 50_000):
        yield np.repeat(batch, len(negative)), np.tile(negative, len(batch))


def carry_to(helices: Array, point: Array, bz: float) -> Array:
    """To the plane through the point that lies across their direction."""
    alpha = helices["alpha"] + np.arcsin(helices["sin_phi"])
    return tpctrack.to_plane(helices, alpha, point[:, 0] * np.cos(alpha) + point[:, 1] * np.sin(alpha), bz)


def carry_to_decay(a: Array, b: Array, bz: float) -> tuple[Array, Array]:
    """Moves both helices to where their tangents pass closest, until that settles. Drops the pairs that run away."""
    for _ in range(4):
        p, q, gap = tpctrack.momentum(a), tpctrack.momentum(b), tpctrack.position(b) - tpctrack.position(a)
        normal = np.cross(p, q)
        on_a = tpctrack.position(a) + p * (dot(np.cross(gap, q), normal) / dot(normal, normal))[:, None]
        on_b = tpctrack.position(b) + q * (dot(np.cross(gap, p), normal) / dot(normal, normal))[:, None]
        near = (np.hypot(on_a[:, 0], on_a[:, 1]) < 2 * MAX_DECAY_RADIUS) & (dot(on_a - on_b, on_a - on_b) < 5**2)
        a, b = carry_to(a[near], on_a[near], bz), carry_to(b[near], on_b[near], bz)
    return a, b


def pair_masses(a: Array, b: Array, collision: Array, bz: float) -> Array:
    """Of the pairs that meet, and whose parent's line passes through the collision."""
    a, b = carry_to_decay(a, b, bz)
    gap = tpctrack.position(b) - tpctrack.position(a)
    flight = tpctrack.position(a) + gap / 2 - collision
    radius = np.hypot(flight[:, 0], flight[:, 1])
    p, q = tpctrack.momentum(a), tpctrack.momentum(b)
    energy = np.sqrt(dot(p, p) + PION_MASS**2) + np.sqrt(dot(q, q) + PION_MASS**2)
    total = p + q
    meet = dot(gap, gap) < MAX_MISS_SIGMAS**2 * (a["covariance"][:, 0] + b["covariance"][:, 0])
    parent_miss = np.linalg.norm(np.cross(flight, total), axis=-1) / np.linalg.norm(total, axis=-1)
    good = meet & (radius < MAX_DECAY_RADIUS) & (parent_miss < MAX_PARENT_MISS)
    return np.asarray(np.sqrt(energy**2 - dot(total, total))[good])


def count_masses(tables: Path, bz: float, min_sigmas: float = 0) -> Array:
    """Each event's largest collision is taken for the origin."""
    tracks, collisions = read_table(tables / "tracks.csv"), read_table(tables / "collisions.csv")
    counts = np.zeros(len(MASS_EDGES) - 1, int)
    for event in np.unique(collisions["event"]):
        largest = max(collisions[collisions["event"] == event], key=lambda row: int(row["tracks"]))
        origin = np.array([largest["x"], largest["y"], largest["z"]])
        for a, b in choose_pairs(tracks[tracks["event"] == event], origin, min_sigmas):
            counts += np.histogram(pair_masses(a, b, origin, bz), MASS_EDGES)[0]
    return counts


def fit_peak(counts: Array) -> tuple[float, float, float]:
    """The mass, width and entries of the Gaussian on a straight background that fits best."""
    centres, bin_width = (MASS_EDGES[1:] + MASS_EDGES[:-1]) / 2, MASS_EDGES[1] - MASS_EDGES[0]
    fits = []
    for mass in np.arange(0.48, 0.515, 0.0001):
        for width in np.arange(0.002, 0.012, 0.0002):
            peak = np.exp(-(((centres - mass) / width) ** 2) / 2) * bin_width / (width * np.sqrt(2 * np.pi))
            shapes = np.stack([peak, np.ones_like(centres), centres - mass], axis=1)
            amounts, misfit, *_ = np.linalg.lstsq(shapes, counts, rcond=None)
            fits.append((amounts[0] <= 0, misfit[0], float(mass), float(width), float(amounts[0])))
    return min(fits)[2:]


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with np.errstate(invalid="ignore", divide="ignore"):
        histogram = count_masses(Path(sys.argv[1]), *map(float, sys.argv[2:]))
    if not histogram.any():
        sys.exit("no pair passes the cuts")
    for low, count in zip(MASS_EDGES, histogram):
        print(f"{1000 * low:.0f} MeV {count:6} {'#' * (60 * count // histogram.max())}")
    peak_mass, peak_width, entries = fit_peak(histogram)
    print(f"peak at {1000 * peak_mass:.1f} MeV, {1000 * peak_width:.1f} MeV wide, with {entries:.0f} decays")
