"""Traces in Chrome's trace event format: generated ones, and real ones repeated to a useful size."""

import gzip
import os
import re
from pathlib import Path

from .workloads import COMPRESSORS, Workload, scripted

RANK_BYTES = 50_000_000


def generated(name, command, ranks, steps, compressed=True):
    script = f"{command} . {ranks} {steps}"
    if compressed:
        script += f'; mkdir ../gz; for f in *; do {COMPRESSORS["gz"]} "$f" >"../gz/$f.gz"; done'
    return scripted(f"{name}-{ranks}x{steps}", ranks, script)


def _repeat_events(trace, size):
    """Keeps the text as Kineto wrote it. Each copy comes later than the last, and has ids and steps of its own."""
    start = trace.index(b"[", trace.index(b'"traceEvents"')) + 1
    end = trace.rindex(b"\n", 0, trace.rindex(b"{", 0, trace.index(b'"ph": "M"')))
    pieces = re.split(rb'("ts": |"id": |"correlation": |"External id": |ProfilerStep#)(\d+)', trace[start:end])
    keys, numbers = pieces[1::3], [int(number) for number in pieces[2::3]]

    def extent(wanted):
        values = [number for key, number in zip(keys, numbers) if key == wanted]
        return max(values) - min(values) + 1 if values else 0

    # The three kinds of id refer to one another, so they move together.
    shifts = {key: 10_000_000 for key in keys}
    shifts[b'"ts": '] = 2 * extent(b'"ts": ')
    shifts[b"ProfilerStep#"] = extent(b"ProfilerStep#")
    copies = []
    for copy in range(round(size / (end - start))):
        pieces[2::3] = [b"%d" % (number + copy * shifts[key]) for key, number in zip(keys, numbers)]
        copies.append(b"".join(pieces))
    return trace[:start] + b"".join(copies) + trace[end:]


def repeated(sample, ranks):
    """Every rank has the events of the sample's one file."""

    def write(folder):
        (file,) = Path(os.environ["TRACEMOUNT_SAMPLES"], "json", sample).glob("*.json.gz")
        trace = re.sub(rb'("world_size": |"Group size": )(?!1\b)\d+', rb"\g<1>%d" % ranks,
                       gzip.decompress(file.read_bytes()))
        trace = re.sub(rb'("Process Group Ranks": ")\[0[^"]*', rb"\g<1>" + str(list(range(ranks))).encode(), trace)
        trace = _repeat_events(trace, RANK_BYTES)
        (folder / "gz").mkdir()
        size = 0
        for rank in range(ranks):
            text = trace.replace(b'"rank": 0', b'"rank": %d' % rank, 1)
            (folder / "gz" / f"rank{rank}.pt.trace.json.gz").write_bytes(gzip.compress(text, 4, mtime=0))
            size += len(text)
        return size

    return Workload(f"{sample}-{ranks}x{RANK_BYTES // 1_000_000}M", ranks, write)


BACKWARDS = "mkkineto --one-line --order reverse --late-header --layers 32"

KINETO = generated("kineto", "mkkineto --slow 5 --layers 32", 8, 88)
KINETO_1024 = generated("kineto", "mkkineto --slow 5", 1_024, 3)
KINETO_400M = generated("kineto", "mkkineto --layers 32", 1, 700, compressed=False)
DFTRACER = generated("dftracer", "mkdftracer", 8, 13_500)
BACKWARDS_2G = generated("backwards", BACKWARDS, 1, 4_000, compressed=False)
BACKWARDS_200M = generated("backwards", BACKWARDS, 1, 400, compressed=False)
SAMPLES = {kind: repeated(f"pytorch-{kind}", 8) for kind in ("nccl", "rocm") if os.environ.get("TRACEMOUNT_SAMPLES")}
