"""The benchmarks of a trace that is packed in one tar or zip."""

import io
import tarfile
from dataclasses import replace

from . import workloads
from .cases import CAT, CLI, PROFILE, TIMELINE, Case
from .contenders import TRACEMOUNT, Contender, Work, peer
from .workloads import WIDE, Workload

# Each form's folder holds one archive. The members are in no order that a reader would take, as tar leaves them.
SHUFFLED = "ls | rev | sort | rev"
PACKERS = {
    "tgz": f"{SHUFFLED} | tar -cT - | {workloads.COMPRESSORS['gz']} >../tgz/t.tar.gz",
    "tzst": f"{SHUFFLED} | tar -cT - | {workloads.COMPRESSORS['zst']} >../tzst/t.tar.zst",
    "tar": f"{SHUFFLED} | tar -cT - >../tar/t.tar",
    "zip": f"{SHUFFLED} | zip -q4@ ../zip/t.zip",
}


def packed(name, ranks, iterations):
    script = f"mkotf t {ranks} {iterations} 1 1; otfdecompress *.z"
    packing = "; ".join(f"mkdir ../{form}; {command}" for form, command in PACKERS.items())
    return workloads.scripted(f"archives-{name}-{ranks}x{iterations}", ranks, f"{script}; {packing}")


def many_members(count):
    def write(folder):
        (folder / "tgz").mkdir()
        size = 0
        with tarfile.open(folder / "tgz/t.tar.gz", "w:gz", compresslevel=4, format=tarfile.GNU_FORMAT) as archive:
            for rank in range(count):
                text = f"rank {rank} has finished\n".encode()
                member = tarfile.TarInfo(f"run/rank{rank}.log")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text))
                archive.members.clear()
                size += 1024
        return size

    return Workload(f"archives-members-{count}", count, write)


PACKED_WIDE = packed("wide", WIDE.ranks, 32_000)
PACKED_WIDER = packed("wider", 4_096, 500)
MILLION = many_members(1_000_000)


def of_archive(contender):
    commands = {key: getattr(contender, key).replace('"$SOURCE"', '"$SOURCE"/t.*') for key in ("mount", "index")}
    return replace(contender, **commands)


FILES = of_archive(TRACEMOUNT)
VIEWS = FILES.but("tracemount", folder='"$MOUNT"')
IGZIP = Contender("igzip", Work("igzip -dc t.tar.gz"), "tgz")
ZSTD = Contender("zstd", Work("zstd -dc t.tar.zst"), "tzst")
TAR = Contender("tar -x", Work('tar -xf t.* -C "$SCRATCH" && copycat "$SCRATCH"/*.events'))
UNZIP = Contender("unzip", Work("unzip -p t.zip"))
FOLDER = TRACEMOUNT.but("the folder", form="plain", folder='"$MOUNT"')
PEERS = (
    peer("fuse-archive", "fuse-archive", '"$SOURCE"/t.* "$MOUNT"'),
    peer("AVFS", "avfsd", '"$MOUNT" -s', '"$MOUNT$(echo "$SOURCE"/t.*)#"'),
    peer("ratarmount", "ratarmount", '--parallelization 0 --index-folders "$CACHE" "$SOURCE"/t.* "$MOUNT"'),
)
ONE_RANK = Work("copycat t.20.events")
SUMMARY = Work("copycat summary/*", check=PROFILE.check, expect=PROFILE.expect)
CLI_CAT = Work(f"{CLI} --cat t.* 'files/*.events'", expect="cat ../plain/*.events")
COUNT = Work("ls -f run | wc -l", expect=f"echo {MILLION.ranks + 2}")


def case(name, form, work, baseline, workload=PACKED_WIDE, subject=FILES, **details):
    return Case(f"archive-{name}", workload, form, work, baseline, subject=subject, **details)


CASES = (
    case("tgz", "tgz", CAT, IGZIP, others=(TAR, *PEERS), chart="64 ranks in one .tar.gz"),
    case("tgz-indexed", "tgz", CAT, IGZIP, indexed=True),
    case("tgz-one-rank", "tgz", ONE_RANK, IGZIP, indexed=True),
    case("tgz-4096", "tgz", CAT, IGZIP, PACKED_WIDER, runs=3),
    case("zip", "zip", CAT, IGZIP, others=(UNZIP, *PEERS), chart="64 ranks in one .zip"),
    case("zip-one-rank", "zip", ONE_RANK, IGZIP, indexed=True),
    case("tzst", "tzst", CAT, ZSTD, others=(TAR,), runs=3),
    case("tar", "tar", CAT, FOLDER.but("the folder", folder='"$MOUNT/files"'), runs=3),
    # The decoded multiple is what these are about: at most 4.
    case("tgz-timeline", "tgz", TIMELINE, FOLDER, subject=VIEWS, runs=1),
    case("tgz-timeline-4096", "tgz", TIMELINE, FOLDER, PACKED_WIDER, subject=VIEWS, runs=1),
    case("tzst-timeline", "tzst", TIMELINE, FOLDER, subject=VIEWS, runs=1),
    case("tgz-summary", "tgz", SUMMARY, FOLDER, subject=VIEWS, runs=3),
    case("tgz-cli", "tgz", CLI_CAT, IGZIP, subject=Contender("tracemount"), runs=3),
    case("1m-members", "tgz", COUNT, Contender("tar -t", Work("tar -tf t.tar.gz")), MILLION, runs=3),
)
