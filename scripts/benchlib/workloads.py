"""The traces that are measured. Each is made once, in several forms: WORK/NAME/{plain,z,gz,...}/"""

import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Callable

CPUS = len(os.sched_getaffinity(0))
COMPRESSORS = {"gz": "gzip -4nc", "zst": "zstd -qc", "xz": "xz -1c", "bz2": "bzip2 -c", "lz4": "lz4 -qc"}


@dataclass(frozen=True)
class Workload:
    name: str  # also its folder: change the name when the content changes
    ranks: int
    write: Callable  # fills an empty folder with the forms, and returns the decompressed size

    def form(self, work, form):
        return work / self.name / form

    def size(self, work):
        return int((work / self.name / "size").read_text())

    def make(self, work):
        if (work / self.name).exists():
            return False
        print(f"making {work / self.name}", file=sys.stderr)
        partial = work / f"{self.name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        (partial / "size").write_text(f"{self.write(partial)}\n")
        partial.rename(work / self.name)
        return True


def make_all(workloads, work):
    with ThreadPoolExecutor(CPUS) as pool:
        made = list(pool.map(lambda workload: workload.make(work), workloads))
    if any(made):
        os.sync()  # or the writeback would compete with the first cases


def _shell(script, folder):
    subprocess.run(["sh", "-ec", script], cwd=folder, stdout=subprocess.DEVNULL, check=True)


def _plain_size(folder):
    return sum(file.stat().st_size for file in (folder / "plain").iterdir())


def _derive_from_z(folder, forms=("gz",)):
    """Adds the plain form, and `forms`, in which the events files alone are compressed."""
    in_parallel = f"xargs -0 -n 16 -P {CPUS}"
    _shell(
        f"mkdir plain; cd z; printf '%s\\0' *.z | {in_parallel} otfdecompress -o ../plain; cp t.otf ../plain", folder
    )
    for form in forms:
        compress = f'for f; do {COMPRESSORS[form]} "$f" >"../{form}/$f.{form}"; done'
        _shell(
            f"""mkdir {form}; cd plain; cp t.otf t.0.def ../{form}
            printf '%s\\0' *.events | {in_parallel} sh -ec '{compress}' sh""",
            folder,
        )
    return _plain_size(folder)


def otf(name, ranks, iterations, forms=("gz",), per_stream=1):
    def write(folder):
        _shell(f"mkdir z; mkotf z/t {ranks} {iterations} 1 {per_stream}", folder)
        return _derive_from_z(folder, forms)

    return Workload(f"{name}-{ranks}x{iterations}", ranks, write)


def lopsided(name, long, short):
    """Two ranks, of `long` and `short` iterations."""

    def write(folder):
        _shell(f"mkdir z; mkotf z/t 2 {short}; mkotf long 1 {long}; mv long.1.events.z z/t.1.events.z", folder)
        _shell("rm long.*", folder)
        return _derive_from_z(folder)

    return Workload(f"{name}-{long}+{short}", 2, write)


def small_files(name, ranks):
    """One call per rank, in the gz form only: the OTF library is too slow for a million streams."""

    def write(folder):
        source = folder / "gz"
        source.mkdir()
        processes = range(1, ranks + 1)
        size = (source / "t.otf").write_text("".join(f"{p:x}:{p:x}\n" for p in processes))
        names = "".join(f'DP{p:x}NM"Process {p - 1}"\n' for p in processes)
        size += (source / "t.0.def").write_text(f'DTR3b9aca00\nDF1G0NM"main"\n{names}')
        for p in processes:
            events = f"f4240\n*{p:x}\nE1\n{2000000 + p:x}\n*{p:x}\nL1\n".encode()
            (source / f"t.{p:x}.events.gz").write_bytes(gzip.compress(events, 4, mtime=0))
            size += len(events)
        return size

    return Workload(f"{name}-{ranks}", ranks, write)


def scripted(name, ranks, script):
    """`script` runs in the plain form's folder."""

    def write(folder):
        _shell(f"mkdir plain; cd plain; {script}", folder)
        return _plain_size(folder)

    return Workload(name, ranks, write)


def hpctoolkit(name, tool, ranks, records):
    return scripted(f"{name}-{ranks}x{records}", ranks, f"{tool} . {ranks} 1 {records}")


def packed_container(name, tool, file, ranks, records):
    script = f"""{tool} . {ranks} 1 {records}; for form in gz zst; do mkdir ../$form; cp * ../$form; done
        gzip -1n ../gz/{file}; zstd -q <{file} >../zst/{file}.zst; rm ../zst/{file}"""
    return scripted(f"packed-{name}-{ranks}x{records}", ranks, script)


def clog2(ranks, mebibytes):
    return scripted(f"clog2-{ranks}-{mebibytes}M", ranks, f"mkclog2 t.clog2 {ranks} {mebibytes * 1024}")


def one_frame(megabytes):
    """From a pipe, so the frame does not state its size."""
    script = f"mkdir ../zst; mkdata text 1 {megabytes}000000 | tee t.events | zstd -q >../zst/t.events.zst"
    return scripted(f"frame-{megabytes}M", 1, script)


def numbered(name, ranks, megabytes, kinds):
    """rankN.KIND for each kind, with N not padded."""
    script = f"""mkdir ../gz; for rank in $(seq 0 {ranks - 1}); do for kind in {" ".join(kinds)}; do
        mkdata text $rank {megabytes}000000 | tee rank$rank.$kind | {COMPRESSORS["gz"]} >../gz/rank$rank.$kind.gz
    done; done"""
    return scripted(f"{name}-{ranks}x{megabytes}M", ranks, script)


WIDE = otf("wide", 64, 32_000)
BIG = otf("big", 1, 1_300_000)
MANY = otf("many", 20_000, 20)
TURNS = otf("turns", 5_000, 2_400)
REMOTE = otf("remote", 2_000, 20)
EIGHT = otf("eight", 8, 160_000)
LOPSIDED = lopsided("lopsided", 1_300_000, 2_500)
SMALL_100K = small_files("small", 100_000)
SMALL_1M = small_files("small", 1_000_000)
MT = hpctoolkit("mt", "mkmtdb", 1_024, 87_400)
MT_1M = hpctoolkit("mt", "mkmtdb", 1_000_000, 2)
TRACE_DB = hpctoolkit("tracedb", "mktracedb", 1_024, 87_400)
TRACE_DB_1M = hpctoolkit("tracedb", "mktracedb", 1_000_000, 2)
PACKED_MT = packed_container("mt", "mkmtdb", "experiment.mt", 1_024, 20_000)
PACKED_TRACE_DB = packed_container("tracedb", "mktracedb", "trace.db", 1_024, 20_000)
CLOG2_16 = clog2(16, 1024)
CLOG2_4096 = clog2(4_096, 1024)
SHARED_16 = otf("shared", 16, 160_000, forms=(), per_stream=16)
SHARED_4096 = otf("shared", 4_096, 625, forms=(), per_stream=4_096)
CODECS = otf("codecs", 64, 16_000, forms=("zst", "xz", "bz2", "lz4"))
WIDER = otf("wider", 4_096, 500, forms=())  # as many records as WIDE
MT_64 = hpctoolkit("mt", "mkmtdb", 64, 500_000)
TRACE_DB_64 = hpctoolkit("tracedb", "mktracedb", 64, 500_000)
NUMBERED = numbered("numbered", 128, 2, ("events",))
TWO_KINDS = numbered("two-kinds", 128, 2, ("events", "log"))
FRAME_125M = one_frame(125)
FRAME_500M = one_frame(500)
