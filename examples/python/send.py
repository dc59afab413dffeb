#!/usr/bin/python3
"""Sends the events of a CSV file to a daemon. usage: send.py clusters.csv BZ [ENDPOINT]"""

import sys
from typing import Any

import numpy as np
import tpctrack
from numpy.typing import NDArray

path, bz, *endpoint = sys.argv[1:]
try:
    table: NDArray[Any] = np.genfromtxt(path, delimiter=",", names=True, case_sensitive="lower", dtype=None, ndmin=1)
    numbers = np.unique(table["event"])
    if numbers.dtype.kind not in "if" or (numbers % 1 != 0).any():
        raise ValueError("an event's number is not whole")
    with tpctrack.Sender(*endpoint) as sender:
        for number in numbers:
            clusters = table[table["event"] == number]
            sender.send(clusters, float(bz), int(number))
            print(f"event {int(number)}: {len(clusters)} clusters")
except (ValueError, IndexError) as fault:
    sys.exit(f"{path}: {fault}\nThis example reads only a header and numbers between commas, with the columns event, "
             "slice, row, x, y, z and charge. `tpctrack import` reads other tables, and `tpctrack replay` sends them.")
print("the end of the chain has acknowledged every event")
