"""Small distortion maps, as lines of CSV."""

import math

TURN = 2 * math.pi


def map_lines(strength=1.0, radii=(80, 170, 260), phis=tuple(TURN * i / 4 for i in range(4)), heights=(0, 125, 250),
              sides=(1, -1)):
    """Line 1 is the header, so by default the point side = 1, r = 170, phi = 0, z = 125 is on line 15."""
    def shift(side, r, phi, height):
        size = strength * (1 - height / 250) * (1 + 0.2 * math.cos(phi) + 0.1 * math.sin(phi) + 0.1 * side)
        return f"{size * (r - 150) / 100:.4f},{size * 40 / r:.4f},{size * side / 10:.4f}"

    return ["side,r,phi,z,dr,drphi,dz", *(f"{side},{r},{phi:.6g},{side * height},{shift(side, r, phi, height)}"
                                          for side in sides for r in radii for phi in phis for height in heights)]


def write_map(path, *arguments, **grid):
    path.write_text("\n".join(map_lines(*arguments, **grid)) + "\n")
    return path.name
