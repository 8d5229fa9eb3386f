#!/usr/bin/env python3
"""Print each step's GPU idle time in nanoseconds: the part of its work's span in which no step's work runs.

Usage: step_idle.py PYTORCH_TRACE
"""

import gzip
import json
import sys
from decimal import Decimal
from pathlib import Path

WORK_CATEGORIES = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}
LAUNCH_CATEGORIES = {"cuda_runtime", "cuda_driver", "runtime"}


def measure_idle(start: int, end: int, sorted_work: list[tuple[int, int, int]]) -> int:
    idle, busy_until = 0, start
    for work_start, work_end, _ in sorted_work:
        if work_start < end:
            idle += max(work_start - busy_until, 0)
            busy_until = max(busy_until, work_end)
    return idle


def main() -> None:
    path = Path(sys.argv[1])
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    steps, work, launch_times = [], [], {}
    for event in json.loads(content.decode(errors="replace"), parse_float=Decimal, strict=False)["traceEvents"]:
        if event.get("ph") != "X" or event["ts"] == 0:
            continue
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000)
        category, correlation = event.get("cat", "").lower(), event.get("args", {}).get("correlation", -1)
        if category in WORK_CATEGORIES:
            work.append((start, end, correlation))
        elif category in LAUNCH_CATEGORIES:
            launch_times[correlation] = start
        elif event["name"].startswith("ProfilerStep#") and category != "gpu_user_annotation":
            steps.append((event["name"], start, end))
    work.sort()
    for name, start, end in steps:
        own_work = [item for item in work if start <= launch_times.get(item[2], -1) < end]
        if own_work:
            print("step_gpu", name, "idle", measure_idle(own_work[0][0], max(item[1] for item in own_work), work))


if __name__ == "__main__":
    main()
