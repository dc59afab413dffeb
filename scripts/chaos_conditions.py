"""The conditions that scripts/chaos changes while it breaks a chain."""

import itertools
import math
import random
from pathlib import Path

# More than a hop keeps, so that some are sent again.
MAPS = 6
DRIFT_VELOCITY = 0.516  # cm a time bin, as simulated


def write_map(path: Path, strength: float) -> None:
    """It moves clusters by up to `strength` cm."""
    lines = ["side,r,phi,z,dr,drphi,dz"]
    for side, r, step, height in itertools.product((1, -1), range(80, 261, 45), range(8), range(0, 251, 50)):
        phi = step * math.tau / 8
        size = strength * (1 - height / 250) * (2 + math.cos(phi)) / 3
        lines.append(f"{side},{r},{phi},{side * height},{size * (r - 170) / 90},{size * 40 / r},{size * side / 10}")
    path.write_text("\n".join(lines))


def write_conditions(folder: Path, events: int, changes: int, by_pads: bool, seed: int) -> Path:
    """Gives a table of that many changes, at random events."""
    for number in range(MAPS):
        write_map(folder / f"map{number}.csv", 0.1 * (number + 1))
    draw = random.Random(seed)
    lines = ["first_event,drift_velocity,distortions"]
    for number, event in enumerate(sorted(draw.sample(range(events), changes))):
        velocity = f"{DRIFT_VELOCITY * draw.uniform(0.999, 1.001):.6f}" if by_pads else ""
        # Every fifth change of a velocity leaves the map as it is.
        lines.append(f"{event},{velocity}," + ("" if by_pads and number % 5 == 4 else f"map{number % MAPS}.csv"))
    (folder / "conditions.csv").write_text("\n".join(lines))
    return folder / "conditions.csv"
