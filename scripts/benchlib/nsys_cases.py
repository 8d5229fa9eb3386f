"""The benchmarks of Nsight Systems' exports and reports."""

from functools import cache

from .cases import SUMMARIES, VIEWS, Case
from .contenders import Contender, Work
from .json_cases import ALL_SUMMARIES, KERNEL_CALLS, WITH_64_FILES
from .workloads import Workload, scripted

LAYER_COUNT = 100
# The columns that the summaries need, with each name as its id.
SELECTIONS = {
    "NVTX_EVENTS": "start, end, globalTid, eventType, text, textId, domainId",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, nameId, correlationId, eventClass",
    "OSRT_API": "start, end, globalTid, nameId, eventClass",
    "CUPTI_ACTIVITY_KIND_KERNEL": "start, end, globalPid, deviceId, streamId, correlationId, demangledName",
    "CUPTI_ACTIVITY_KIND_MEMCPY": "start, end, globalPid, deviceId, streamId, correlationId, bytes, copyKind",
    "CUPTI_ACTIVITY_KIND_MEMSET": "start, end, globalPid, deviceId, streamId, correlationId, bytes",
    "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION": "start, end, globalPid, deviceId, streamId, correlationId",
}
QUERIES = "; ".join(f"SELECT {columns} FROM {table}" for table, columns in SELECTIONS.items())
SELECT_ROWS = Work(f"for file in *.sqlite; do sqlite3 -readonly \"$file\" '{QUERIES}' >/dev/null; done")
SQLITE = Contender("sqlite3", SELECT_ROWS, form="plain", needs="sqlite3")


@cache
def make_workload(rank_count: int, step_count: int) -> Workload:
    """The plain form has the exports. A step has 3 events for each layer, and 12 more."""
    arguments = f"{rank_count} {step_count}"
    generator = f"mknsys --layers {LAYER_COUNT}"
    script = f"{generator} --exports . {arguments}; mkdir ../reports; {generator} --reports ../reports {arguments}"
    workload: Workload = scripted(f"nsys-{rank_count}x{step_count}", rank_count, script)
    return workload


def make_case(name: str, form: str, rank_count: int, step_count: int, subject: Contender) -> Case:
    kernel_count = rank_count * step_count * (LAYER_COUNT + 1)
    work = Work(SUMMARIES.timed, check=f"{ALL_SUMMARIES} && {KERNEL_CALLS}", expect=f"echo {kernel_count}")
    return Case(f"nsys-{name}", make_workload(rank_count, step_count), form, work, SQLITE, subject=subject, runs=3)


CASES = (
    make_case("exports", "plain", 8, 3200, VIEWS),
    make_case("reports", "reports", 8, 3200, VIEWS),
    make_case("1024", "reports", 1024, 10, WITH_64_FILES),
)
