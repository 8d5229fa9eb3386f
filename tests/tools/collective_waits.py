#!/usr/bin/env python3
"""Print 'rank arrived_last wait_ns' for a PyTorch run with one process group, one clock and no lost calls.

A rank's waiting is the union of the intervals from its arrival to the last arrival, less its compute kernels.
SendRecv kernels are not matched.

Usage: collective_waits.py TRACE_DIRECTORY
"""

import gzip
import json
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path


def measure_union(intervals: list[tuple[int, int]]) -> int:
    length, covered_until = 0, 0
    for start, end in sorted(intervals):
        length += max(end - max(start, covered_until), 0)
        covered_until = max(covered_until, end)
    return length


def main() -> None:
    calls, compute = defaultdict(list), defaultdict(list)
    for path in Path(sys.argv[1]).glob("*.json*"):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        trace = json.loads(content.decode(errors="replace"), parse_float=Decimal, strict=False)
        rank = trace.get("distributedInfo", {}).get("rank", 0)
        for event in trace["traceEvents"]:
            if event.get("ph") != "X" or "SendRecv" in event["name"]:
                continue
            start = round(event["ts"] * 1000)
            interval = (start, start + round(event["dur"] * 1000))
            is_kernel = event.get("cat", "").lower() == "kernel"
            if event["name"].startswith("gloo:") or (is_kernel and "nccl" in event["name"]):
                calls[rank].append(interval)
            elif is_kernel:
                compute[rank].append(interval)
    if len(calls) < 2:
        return
    last_arrivals = [max(operation)[0] for operation in zip(*map(sorted, calls.values()), strict=True)]
    for rank in sorted(calls):
        arrivals = list(zip(sorted(calls[rank]), last_arrivals, strict=True))
        waits = [(start, min(end, last_arrival)) for (start, end), last_arrival in arrivals]
        last_count = sum(start == last_arrival for (start, _), last_arrival in arrivals)
        print(rank, last_count, measure_union(waits + compute[rank]) - measure_union(compute[rank]))


if __name__ == "__main__":
    main()
