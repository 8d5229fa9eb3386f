"""The benchmarks of OTF2 traces, beside OTF2's own otf2-print."""

import subprocess

from .cases import SUMMARIES, VIEWS, Case
from .contenders import PLAIN, TRACEMOUNT, Work
from .workloads import Workload


def otf2(ranks, iterations, messages=1):
    def write(folder):
        subprocess.run(["mkotf2", folder / "plain", str(ranks), str(iterations), "1", str(messages)], check=True)
        return sum(file.stat().st_size for file in (folder / "plain").rglob("*.evt"))

    return Workload(f"otf2-{ranks}x{iterations}" + (f"x{messages}" if messages > 1 else ""), ranks, write)


WIDE = otf2(64, 22_300)
LOCATIONS_10K = otf2(10_000, 2)
LOCATIONS_100K = otf2(100_000, 2)
MESSAGES_1M = otf2(1000, 20, 50)
MESSAGES_10M = otf2(1000, 200, 50)

READ_ONLY = PLAIN.but("otf2-print --silent", work=Work("otf2-print --silent traces.otf2"))
PRINT = PLAIN.but("otf2-print", work=Work("otf2-print traces.otf2"))
WITH_64_FILES = VIEWS.but("tracemount", mount=f"ulimit -n 64 && {TRACEMOUNT.mount}")

ENTERS = "otf2-print traces.otf2 | grep -c ^ENTER"
CALLS = Work(
    SUMMARIES.timed,
    check="""copycat summary/* >/dev/null && awk -F '\\t' '{ calls += $3 } END { print calls }' summary/functions.tsv""",
    expect=ENTERS,
)
TEXT = Work("copycat text/*", check="cat text/* | grep -c '\tenter\t'", expect=ENTERS)
# otf2-print cannot open so many locations.
ROWS = Work(
    SUMMARIES.timed,
    check="copycat summary/* >/dev/null && grep -vc ^rank summary/balance.tsv",
    expect="ls traces | grep -c evt$",
)

CASES = (
    Case("otf2-summary", WIDE, "plain", CALLS, READ_ONLY, subject=VIEWS, runs=3),
    Case("otf2-text", WIDE, "plain", TEXT, PRINT, subject=VIEWS, runs=3),
    # A ratio of 10 is linear.
    Case("otf2-100k-linear", LOCATIONS_100K, "plain", ROWS, WITH_64_FILES.but("10,000", workload=LOCATIONS_10K),
         subject=WITH_64_FILES, runs=1),
    Case("otf2-messages-linear", MESSAGES_10M, "plain", ROWS, VIEWS.but("1 million messages", workload=MESSAGES_1M),
         subject=VIEWS, runs=1),
)
