#!/usr/bin/python3
"""Prints the pt spectrum of a daemon's next run, or of a recording. usage: spectrum.py ENDPOINT|FILE"""

import sys
from contextlib import ExitStack

import numpy as np
import tpctrack

source = sys.argv[1]
edges = np.array([0, 0.2, 0.4, 0.7, 1, 2, 5, np.inf])
counts = np.zeros(len(edges) - 1, int)

with ExitStack() as stack:
    live = "://" in source
    events = iter(stack.enter_context(tpctrack.Receiver(source))) if live else tpctrack.read_recording(source)
    for event in events:
        q_over_pt = event.tracks["first"]["q_over_pt"]
        counts += np.histogram(1 / np.abs(q_over_pt[q_over_pt != 0]), edges)[0]

for low, high, count in zip(edges, edges[1:], counts):
    print(f"{low:3g} to {high:3g} GeV {count:7} {'#' * (50 * count // max(counts.max(), 1))}")
