#!/usr/bin/python3
"""Sends the events of a CSV file to a daemon. usage: send.py clusters.csv BZ [ENDPOINT]"""

import sys
from typing import Any

import numpy as np
import tpctrack
from numpy.typing import NDArray

path, bz, *endpoint = sys.argv[1:]
# The columns are event, slice, row, x, y, z and charge.
table: NDArray[Any] = np.genfromtxt(path, delimiter=",", names=True, dtype=None, ndmin=1)

with tpctrack.Sender(*endpoint) as sender:
    for number in np.unique(table["event"]):
        clusters = table[table["event"] == number]
        sender.send(clusters, float(bz), int(number))
        print(f"event {number}: {len(clusters)} clusters")
print("the end of the chain has acknowledged every event")
