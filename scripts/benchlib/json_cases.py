"""The benchmarks of JSON traces. Those on real traces exist only when TRACEMOUNT_SAMPLES is set."""

from .cases import SUMMARIES, VIEWS, Case
from .contenders import TRACEMOUNT, Contender, Work
from .json_workloads import BACKWARDS_2G, BACKWARDS_200M, DFTRACER, KINETO, KINETO_1024, KINETO_400M, SAMPLES

LOAD_EACH = """import gzip, json, sys
for name in sys.argv[1:]:
    with gzip.open(name) as file:
        json.load(file)"""
JSON_LOAD = Contender("json.load", Work(f"python3 -c '{LOAD_EACH}' *"))
# The lines that hold only a bracket are errors to DuckDB.
TIME_BY_NAME = """select name, count(*), sum(dur) from read_json('*.pfw*', format = 'newline_delimited',
    ignore_errors = true, columns = {name: 'varchar', dur: 'bigint'}) group by name"""
DUCKDB = Contender("DuckDB", Work(f'duckdb -c "{TIME_BY_NAME}"'), needs="duckdb")

KERNELS = """zcat -f * | tr , '\\n' | grep -c '"cat": "kernel"' """
KERNEL_CALLS = """awk -F '\\t' '$2 == "kernel" { calls += $3 } END { print calls }' summary/functions.tsv"""
KERNEL_LINES = """awk -F '\\t' '$4 == "enter" && $6 == "kernel" { calls++ } END { print calls }'"""
ALL_SUMMARIES = "copycat summary/* >/dev/null"

GPU_SUMMARIES = Work(SUMMARIES.timed, check=f"{ALL_SUMMARIES} && {KERNEL_CALLS}", expect=KERNELS)
IO_SUMMARIES = Work(
    SUMMARIES.timed,
    check=f"""{ALL_SUMMARIES} &&
        awk -F '\\t' '$3 == "read" {{ bytes += $5 }} END {{ printf "%.0f", bytes }}' summary/io.tsv""",
    expect="""zcat -f * | awk -F '"ret":' '/"name":"read"/ { bytes += $2 } END { printf "%.0f", bytes }'""",
)
EVERY_VIEW = Work(
    "copycat text/* summary/* merged/*",
    check=f"""{ALL_SUMMARIES} && {KERNEL_CALLS} && {KERNEL_LINES} text/* && {KERNEL_LINES} merged/timeline.tsv &&
        grep -c '"cat": *"kernel"' merged/trace.json""",
    expect=f"kernels=$({KERNELS}) && for _ in 1 2 3 4; do echo $kernels; done",
)

MOUNTED_BEFORE = VIEWS.but("tracemount", index=None)
IN_64M = VIEWS.but("tracemount", mount=f"{TRACEMOUNT.mount} --memory 64M")
ONE_THREAD = VIEWS.but("one thread", mount=f"{TRACEMOUNT.mount} --threads 1")
WITH_64_FILES = VIEWS.but("tracemount", mount=f"ulimit -n 64 && {TRACEMOUNT.mount}")


def summary_case(name, workload, subject=VIEWS, **details):
    return Case(f"json-{name}", workload, "gz", GPU_SUMMARIES, JSON_LOAD, subject=subject, runs=3, **details)


CASES = (
    summary_case("summary", KINETO),
    *(summary_case(f"summary-{kind}", workload) for kind, workload in SAMPLES.items()),
    summary_case("next-mount", KINETO, MOUNTED_BEFORE, indexed=True),
    summary_case("1024", KINETO_1024, WITH_64_FILES),
    # The parts of one file are parsed on all threads.
    Case("json-one-file", KINETO_400M, "plain", GPU_SUMMARIES, ONE_THREAD, subject=VIEWS),
    Case("json-dftracer-gz", DFTRACER, "gz", IO_SUMMARIES, DUCKDB, subject=VIEWS, runs=3),
    Case("json-dftracer-plain", DFTRACER, "plain", IO_SUMMARIES, DUCKDB, subject=VIEWS, runs=3),
    # Ten times the events, on one line and latest first: a ratio of 10 is linear.
    Case("json-2g-linear", BACKWARDS_2G, "plain", EVERY_VIEW, IN_64M.but("200 MB", workload=BACKWARDS_200M),
         subject=IN_64M, memory_mib=64, runs=1),
    Case("json-200m", BACKWARDS_200M, "plain", EVERY_VIEW, VIEWS.but("default memory"), subject=IN_64M, memory_mib=64,
         runs=1),
)
