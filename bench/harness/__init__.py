"""Times weft and a peer side by side.

A suite is bench/NAME.py, which lists its workloads and calls `main`, together with bench/NAME.cc,
which does the same work with weft (see serve.h). For each workload, both sides get the same arrays
and thread count, and their results must agree. They then take turns, each starting only once the
other's threads sleep. Every round gives one ratio, so a slow spell of the machine hits both sides.
"""

from harness.comparison import Arrays, Contender, Peer, Workload
from harness.report import main

__all__ = ["Arrays", "Contender", "Peer", "Workload", "main"]
