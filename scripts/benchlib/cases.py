"""The benchmarks. `copycat` is a copy of cat, so that no figure can depend on the reader's name."""

from dataclasses import dataclass
from typing import Optional

from . import workloads
from .contenders import IGZIP, OTFDECOMPRESS, PEERS, PLAIN, RATARMOUNT, SOURCE, TRACEMOUNT, ZCAT
from .contenders import Contender, Work, decompressor
from .workloads import BIG, EIGHT, LOPSIDED, MANY, REMOTE, SMALL_1M, SMALL_100K, TURNS, WIDE, Workload


@dataclass(frozen=True)
class Case:
    name: str
    workload: Workload
    form: str
    work: Work
    baseline: Contender
    subject: Contender = TRACEMOUNT
    others: tuple = ()  # shown for comparison
    indexed: bool = False
    memory_mib: int = 256  # the subject's --memory
    latency_ms: int = 0  # added to each call on the source
    runs: int = 5
    chart: Optional[str] = None  # its heading in the chart


def cat_with(readers, names):
    start = f"{names} | xargs -0 -n 1 -P {readers}"
    return Work(f"{start} copycat", check=f"{start} cksum | sort")


CAT = Work("events | xargs -0 copycat")
# grep stops at the first match if its output is /dev/null.
GREP = Work('events | xargs -0 grep -cF fff >"$SCRATCH/counts" && cat "$SCRATCH/counts"')
PYTHON_LOOP = """import sys
for name in sys.argv[1:]:
    with open(name, "rb") as file:
        while block := file.read(65536):
            sys.stdout.buffer.write(block)"""
PYTHON = Work(f"events | xargs -0 python3 -c '{PYTHON_LOOP}'")
CAT_TWICE = Work(f"{CAT.timed}; {CAT.timed}")
TAIL = Work("events | xargs -0 tail -c 100")
LAST_LINE = Work("events | xargs -0 tail -n 1")
RANDOM = Work("events | xargs -0 readers random 301", self_timed=True)
IN_TURNS = Work("readers turns *.events")
LS_L = Work("ls -l", check="ls -l | awk 'NR > 1 { print $5, $9 }'")
LS_F = Work("ls -f", check="ls -f | sort", expect=r"ls -f | sed 's/\.gz$//' | sort")
CAT_SMALL = Work(CAT.timed, expect=r"printf '%s\0' *.gz | xargs -0 zcat")
OTFPROFILE = Work('otfprofile -i t.otf -o "$SCRATCH/profile" --notex --csv >&2 && cat "$SCRATCH/profile.csv"')
# Times the short file alone, while a stat waits for the long one. If it were held up, it would take about a whole pass.
BESIDE_SLOW = Work("stat -c %s t.1.events >&2 & sleep 0.02; readers turns t.2.events && wait $!", self_timed=True)
ONE_FILE_8_TIMES = "for _ in 1 2 3 4 5 6 7 8; do events; done"

WITH_32_FILES = TRACEMOUNT.but("tracemount", mount=f"ulimit -n 32 && {TRACEMOUNT.mount}")
TENTH = TRACEMOUNT.but("100,000 files", workload=SMALL_100K)
ALL = (IGZIP, ZCAT, OTFDECOMPRESS, *PEERS)


def eight_readers(name, workload, names, **details):
    serial = TRACEMOUNT.but("one by one", work=cat_with(1, names))
    return Case(name, workload, "gz", cat_with(8, names), serial, **details)


def by_number(command, suffix=""):
    """rank9 and then rank10, which is not the order of the names."""
    last = workloads.NUMBERED.ranks - 1
    return Work(f"for rank in $(seq 0 {last}); do {command} rank$rank.events{suffix} || exit; done")


RANKS = TRACEMOUNT.but("tracemount", folder='"$MOUNT/ranks"', events=r"printf '%s\0' *")
ONE_SECOND = Contender("one second", Work("sleep 1"))
READ_SOURCE = Contender("cat the source", Work("copycat *"))
CAT_CLOG2 = Work(CAT.timed, check="events | xargs -0 clog2dump sums", expect="clog2dump sums t.clog2")
CAT_SHARED = Work(CAT.timed, check=f"{CAT.timed} | otfsums", expect="otfsums <../plain/t.1.events")
LAST_OF_1M = Work("copycat 999999.hpctrace", check="cat 999999.hpctrace && ls -f | grep -c hpctrace",
                  expect="mkdata hpctrace 999999 2; echo 1000000")
TAC = Work("tac t.events")
IN_32M = TRACEMOUNT.but("tracemount", mount=f"{TRACEMOUNT.mount} --memory 32M")


def container_cases(name, file, big, million):
    split = f'hpcsplit {file} "$SCRATCH" && copycat "$SCRATCH"/*'
    on_disk = Contender("split on disk", Work(split))
    return (
        Case(f"{name}-1g", big, "plain", Work(CAT.timed, expect=split), on_disk, subject=RANKS),
        Case(f"{name}-1m-mount", million, "plain", LAST_OF_1M, ONE_SECOND, subject=RANKS),
    )


def merged_cases(name, form, work, few, many):
    with_few = RANKS.but("16 ranks", workload=few)
    return (
        Case(f"{name}-16", few, form, work, READ_SOURCE, subject=RANKS, runs=3),
        Case(f"{name}-4096", many, form, work, with_few, subject=RANKS, runs=3),
    )


def codec_case(command, form, runs):
    return Case(f"codec-{form}", workloads.CODECS, form, CAT, decompressor(command, form), runs=runs)


VIEWS = TRACEMOUNT.but("tracemount", folder='"$MOUNT"')
VIEWS_IN_1G = VIEWS.but("tracemount", mount=f"ulimit -n 64 && {TRACEMOUNT.mount} --memory 1G")
OTFPRINT = PLAIN.but("otfprint", work=Work("otfprint t.otf"))
OTF_EVENTS = "cat ../plain/*.events | grep -c '^[A-Z]'"
CLOG2_EVENTS = "clog2dump lines t.clog2 | grep -cE '^(bare|cargo|msg|comm)'"
TIMELINE = Work("copycat merged/timeline.tsv", check="grep -vc ^time merged/timeline.tsv", expect=OTF_EVENTS)
PROFILE = Work(
    "copycat summary/profile.tsv",
    check="""awk 'NR > 1 { print "Process " $1 ";" $3 ";" $5 }' summary/profile.tsv | sort""",
    expect=f"cd ../plain && {OTFPROFILE.timed} | grep '^FUNCTION;Process ' | cut -d ';' -f 2-4 | sort",
)
JSON = Work("copycat merged/trace.json",
            check="""grep '"ph":"B"' merged/trace.json | grep -cvE '"cat":"(send|recv)"' """,
            expect="cat ../plain/*.events | grep -c ^E")
PICTURE = Work("copycat summary/preview.svg",
               check="xmllint --noout summary/preview.svg && echo ok", expect="echo ok")


def cat_text(count_events, amount=None):
    return Work("copycat text/*", check="cat text/* | grep -vc ^time", expect=count_events, amount=amount)


def text_rate_case(name, workload, count_events):
    """The time per byte of text, over OTF's."""
    size = """stat -c %s text/* | awk '{ total += $1 } END { printf "amount: %.0f", total }'"""
    otf = VIEWS.but("OTF, per byte", work=cat_text(OTF_EVENTS, size), workload=WIDE, form="z")
    return Case(f"view-text-{name}", workload, "plain", cat_text(count_events, size), otf, subject=VIEWS, runs=3)


def view_case(name, work, baseline):
    return Case(f"view-{name}", WIDE, "z", work, baseline, subject=VIEWS, runs=3)


STOCK_PROFILE = PLAIN.but("otfprofile", work=OTFPROFILE)
SUMMARIES = Work("ls -l summary && copycat summary/*", check=f"copycat summary/* >/dev/null && {PROFILE.check}",
                 expect=PROFILE.expect)
SHARDED = VIEWS.but("tracemount", index=f"mpiexec.hydra -launcher fork -n 4 {TRACEMOUNT.index} --shard auto")
MERGED_SIZES = Work(
    "ls -l merged",
    check="""for file in merged/*; do echo $(($(stat -c %s "$file") - $(cat "$file" | wc -c))); done""",
    expect="echo 0; echo 0",
)
LATE_THOUSANDTH = "--from 356 --to 356.395"  # big lasts 395.7 s
WINDOW = VIEWS.but("tracemount", mount=f"{TRACEMOUNT.mount} {LATE_THOUSANDTH}")
IN_WINDOW = Work("copycat text/* summary/* merged/*",
                 expect=f"tracemount --no-cache {LATE_THOUSANDTH} --cat . 'text/*' 'summary/*' 'merged/*'")


NO_MOUNT = Contender("tracemount")
CLI = 'tracemount $OPTIONS --cache-dir "$CACHE"'
WIDE_IN_ORDER = f"cat $(printf '../plain/t.%x.events ' $(seq {WIDE.ranks}))"
CLI_CAT = Work(f'{CLI} --cat "$SOURCE" $(seq -f ranks/%g.events 0 {WIDE.ranks - 1})', expect=WIDE_IN_ORDER)
CLI_HEAD = Work(f'{CLI} --cat "$SOURCE" ranks/0.events | head -1', expect="head -1 ../plain/t.1.events")
EXTRACT = f'{CLI} --extract "$SOURCE" ranks "$SCRATCH/ranks"'
CLI_EXTRACT = Work(EXTRACT, check=f'{EXTRACT} && cat "$SCRATCH"/ranks/*', expect=WIDE_IN_ORDER)
ALL_TEXT = f'{CLI} --cat "$SOURCE" $(seq -f text/%g.tsv 0 {WIDE.ranks - 1})'
CLI_TEXT = Work(ALL_TEXT, check=f"{ALL_TEXT} | grep -vc ^time", expect=OTF_EVENTS)
MPI_TIME = 'XDG_CACHE_HOME="$CACHE" mpi_time "$SOURCE"'
LIBRARY = Work(
    MPI_TIME,
    check=f"{MPI_TIME} | awk '{{ calls += $2 }} END {{ print calls }}'",
    expect=f"cd ../plain && {OTFPROFILE.timed} | awk -F ';' '/^FUNCTION;Process [0-9]*;MPI_/ {{ calls += $4 }} "
    "END { print calls }'",
)

MERGED_SIZES = Work("ls -l merged", check="stat -c %s merged/timeline.tsv merged/trace.json",
                    expect=f"for file in timeline.tsv trace.json; do tracemount --no-cache --cat . merged/$file | wc -c; done")
SIXTEENTHS = """part=$(($(stat -c %s merged/timeline.tsv) / 16 + 1)); seq 0 15 | xargs -P 16 -I @ \\
    dd if=merged/timeline.tsv bs=1M iflag=skip_bytes,count_bytes skip=0@x$part count=$part status=none"""
TIMELINE_BY_16 = Work(SIXTEENTHS, check=f"{SIXTEENTHS} | wc -l", expect=f"echo $(($({OTF_EVENTS}) + 1))")
ONE_READER = VIEWS.but("one reader", work=TIMELINE)
LIST_RANKS = Work("ls ranks text", check="ls ranks | wc -l", expect="echo 1024")


def packed_cases(name, workload):
    """The decoded multiple is what these are about: at most 4 for the timeline, and 0 for the listing."""
    timeline = Work(TIMELINE.timed, check=TIMELINE.check, expect="echo $((1024 * 20000))")
    plain = VIEWS.but("not compressed", form="plain")
    return (
        Case(f"merged-{name}-gz", workload, "gz", timeline, plain, subject=VIEWS, runs=3),
        Case(f"merged-{name}-zst-listing", workload, "zst", LIST_RANKS, plain, subject=VIEWS, indexed=True),
    )


def window_case(name, start):
    """A thousandth of the run. The decoded multiple is to be under 0.02."""
    window = f"--from {start} --to {start + 0.395}"
    files = "text/0.tsv merged/timeline.tsv merged/trace.json"
    work = Work(f"copycat {files}", expect=f"tracemount --no-cache {window} --cat . {files}")
    narrowed = VIEWS.but("tracemount", mount=f"{TRACEMOUNT.mount} {window}")
    return Case(f"merged-window-{name}", BIG, "z", work, IGZIP, subject=narrowed, indexed=True)


MERGED_CASES = (
    Case("merged-ls-l", WIDE, "z", MERGED_SIZES, PLAIN.but("otfprofile", work=OTFPROFILE), subject=VIEWS, runs=3),
    Case("merged-16-readers", WIDE, "z", TIMELINE_BY_16, ONE_READER, subject=VIEWS, runs=1),
    Case("merged-16-readers-many", MANY, "z", TIMELINE_BY_16, ONE_READER, subject=VIEWS, runs=1),
    window_case("middle", 200),
    window_case("end", 395),
    *packed_cases("mt", workloads.PACKED_MT),
    *packed_cases("tracedb", workloads.PACKED_TRACE_DB),
)


CASES = (
    Case("wide-gz", WIDE, "gz", CAT, IGZIP, others=ALL, chart="64 ranks, .gz"),
    Case("wide-z", WIDE, "z", CAT, IGZIP, others=ALL, chart="64 ranks, OTF .z"),
    Case("wide-gz-indexed", WIDE, "gz", CAT, IGZIP, indexed=True),
    Case("wide-xargs", WIDE, "gz", cat_with(8, "events"), IGZIP),
    Case("wide-grep", WIDE, "gz", GREP, IGZIP, others=(PLAIN,)),
    Case("wide-grep-indexed", WIDE, "gz", GREP, IGZIP, indexed=True),
    Case("wide-python", WIDE, "gz", PYTHON, IGZIP, others=(PLAIN,)),
    Case("wide-python-indexed", WIDE, "gz", PYTHON, IGZIP, indexed=True),
    Case("wide-tail", WIDE, "gz", LAST_LINE, IGZIP, indexed=True),
    Case("wide-twice", WIDE, "gz", CAT_TWICE, IGZIP),
    Case("wide-ls-l", WIDE, "gz", LS_L, IGZIP, indexed=True),
    # otfprofile's own time varies much from run to run.
    Case("wide-otfprofile", WIDE, "z", OTFPROFILE, PLAIN, runs=15),
    Case("wide-otfprofile-indexed", WIDE, "z", OTFPROFILE, PLAIN, indexed=True, runs=3),
    Case("big-gz", BIG, "gz", CAT, IGZIP, others=ALL, chart="One rank, .gz"),
    Case("big-z", BIG, "z", CAT, IGZIP, others=ALL, chart="One rank, OTF .z"),
    Case("big-gz-indexed", BIG, "gz", CAT, IGZIP, others=(RATARMOUNT,), indexed=True),
    Case("big-z-indexed", BIG, "z", CAT, IGZIP, indexed=True),
    Case("big-grep", BIG, "gz", GREP, IGZIP, others=(PLAIN,)),
    Case("big-grep-indexed", BIG, "gz", GREP, IGZIP, indexed=True),
    Case("big-python", BIG, "gz", PYTHON, IGZIP, others=(PLAIN,)),
    Case("big-python-indexed", BIG, "gz", PYTHON, IGZIP, indexed=True),
    Case("big-gz-tail", BIG, "gz", TAIL, IGZIP, others=(RATARMOUNT,), indexed=True),
    Case("big-z-tail", BIG, "z", TAIL, IGZIP, indexed=True),
    Case("big-gz-random", BIG, "gz", RANDOM, IGZIP, others=(RATARMOUNT,), indexed=True),
    Case("big-z-random", BIG, "z", RANDOM, IGZIP, indexed=True),
    Case("many-gz", MANY, "gz", CAT, ZCAT, others=ALL, chart="20,000 ranks, .gz"),
    Case("many-z", MANY, "z", CAT, ZCAT),
    Case("order-by-number", workloads.NUMBERED, "gz", by_number("copycat"),
         IGZIP.but("igzip", work=by_number("igzip -dc", ".gz"))),
    # The glob takes half of the bytes, so a decoded multiple above 0.5 is waste.
    Case("order-one-kind", workloads.TWO_KINDS, "gz", CAT, IGZIP),
    Case("turns-gz", TURNS, "gz", IN_TURNS, IGZIP, subject=WITH_32_FILES, runs=1),
    Case("turns-z", TURNS, "z", IN_TURNS, IGZIP, subject=WITH_32_FILES, runs=1),
    Case("small-100k-ls", SMALL_100K, "gz", LS_F, SOURCE),
    Case("small-100k-cat", SMALL_100K, "gz", CAT_SMALL, ZCAT, runs=3),
    Case("small-1m-ls", SMALL_1M, "gz", LS_F, SOURCE),
    # Ten times the files: a ratio of 10 is linear.
    Case("small-1m-linear", SMALL_1M, "gz", LS_F, TENTH),
    Case("latency", REMOTE, "gz", CAT, ZCAT, latency_ms=2, runs=1),
    eight_readers("readers-one-file", BIG, ONE_FILE_8_TIMES, runs=3),
    eight_readers("readers-eight-files", EIGHT, "events"),
    Case("readers-slow-file", LOPSIDED, "gz", BESIDE_SLOW, IGZIP),
    *container_cases("mt", "experiment.mt", workloads.MT, workloads.MT_1M),
    *container_cases("tracedb", "trace.db", workloads.TRACE_DB, workloads.TRACE_DB_1M),
    *merged_cases("clog2", "plain", CAT_CLOG2, workloads.CLOG2_16, workloads.CLOG2_4096),
    *merged_cases("shared", "plain", CAT_SHARED, workloads.SHARED_16, workloads.SHARED_4096),
    *merged_cases("shared-z", "z", CAT_SHARED, workloads.SHARED_16, workloads.SHARED_4096),
    codec_case("zstd -dc", "zst", 5),
    codec_case("xz -dc", "xz", 3),
    codec_case("bzip2 -dc", "bz2", 1),
    codec_case("lz4 -dcm", "lz4", 5),
    Case("tac-zst", workloads.FRAME_500M, "zst", TAC, PLAIN, runs=3),
    # Four times the bytes, with neither file fitting in memory: a ratio of 4 is linear.
    Case("tac-zst-linear", workloads.FRAME_500M, "zst", TAC, IN_32M.but("125 MB", workload=workloads.FRAME_125M),
         subject=IN_32M, memory_mib=32, runs=3),
    view_case("text", cat_text(OTF_EVENTS), OTFPRINT),
    view_case("profile", PROFILE, STOCK_PROFILE),
    view_case("summary", SUMMARIES, STOCK_PROFILE),
    Case("view-summary-indexed", WIDE, "z", SUMMARIES, STOCK_PROFILE, subject=VIEWS, indexed=True, runs=3),
    # One run, since the first use of the shards saves what it made of them.
    Case("view-summary-shards", WIDE, "z", SUMMARIES, STOCK_PROFILE, subject=SHARDED, indexed=True, runs=1),
    view_case("merged-ls-l", MERGED_SIZES, STOCK_PROFILE),
    Case("view-window", BIG, "z", IN_WINDOW, WINDOW.but("no index", mount=f"{WINDOW.mount} --no-cache"),
         subject=WINDOW, indexed=True, runs=3),
    view_case("timeline", TIMELINE, OTFPRINT),
    view_case("json", JSON, OTFPRINT),
    view_case("svg", PICTURE, STOCK_PROFILE),
    text_rate_case("mt", workloads.MT_64, "echo $((64 * 500000))"),
    text_rate_case("tracedb", workloads.TRACE_DB_64, "echo $((64 * 500000))"),
    text_rate_case("clog2", workloads.CLOG2_16, CLOG2_EVENTS),
    # Both traces have the same number of records, to a part in 6,000.
    Case("view-timeline-4096", workloads.WIDER, "z", TIMELINE, VIEWS_IN_1G.but("64 ranks", workload=WIDE),
         subject=VIEWS_IN_1G, memory_mib=1024, runs=3),
    *MERGED_CASES,
    Case("cli-cat-gz", WIDE, "gz", CLI_CAT, IGZIP, subject=NO_MOUNT),
    Case("cli-cat-z", WIDE, "z", CLI_CAT, IGZIP, subject=NO_MOUNT),
    Case("cli-head-gz", BIG, "gz", CLI_HEAD, IGZIP, subject=NO_MOUNT),
    Case("cli-head-z", BIG, "z", CLI_HEAD, IGZIP, subject=NO_MOUNT),
    Case("cli-extract", WIDE, "z", CLI_EXTRACT, OTFDECOMPRESS, subject=NO_MOUNT, runs=3),
    Case("cli-cat-text", WIDE, "z", CLI_TEXT, OTFPRINT, subject=NO_MOUNT, runs=3),
    Case("library-records", WIDE, "z", LIBRARY, STOCK_PROFILE, subject=NO_MOUNT, runs=3),
)
