"""Times weft and its peers side by side. bench/README.md describes the method.

A suite is a script in bench/ that lists workloads and reports a table. weft's side of a workload is
an entry of a C++ program in bench/ (see serve.h), which gets the same arrays and thread count as
the peers. `main` is the whole of a suite that has one peer and nothing special to measure.
"""

from harness.suite import main
from harness.workload import Arrays, Contender, Peer, Workload

__all__ = ["Arrays", "Contender", "Peer", "Workload", "main"]
