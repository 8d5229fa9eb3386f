"""The benchmarks of parquet/, as DuckDB reads it."""

from .cases import VIEWS, Case
from .contenders import SOURCE, Work
from .json_cases import KERNELS
from .json_workloads import KINETO, SAMPLES
from .otf2_cases import ENTERS, READ_ONLY, WIDE, otf2


def format_query(query: str) -> str:
    return f'duckdb -csv -noheader -c "{query}"'


def count_rows(condition: str) -> str:
    return format_query(f"select count(*) from 'parquet/*.parquet' where {condition}")


QUERY = format_query("select name, sum(self_ns) from 'parquet/*.parquet' group by name order by name")
# Given the columns, DuckDB skips the arguments and detects no schema. It sums inclusive times, which is less work.
JSON_QUERY = format_query("""select e.name, sum(e.dur) from (select unnest(traceEvents) as e from read_json(
    '*.json.gz', maximum_object_size = 100000000, columns = {traceEvents: 'struct(name varchar, dur double)[]'}))
    group by all order by all""")
SECOND_QUERY = f"""{QUERY} >/dev/null && start=$(date +%s%N) && {QUERY} &&
    echo "seconds: $(echo $(($(date +%s%N) - start)) | awk '{{ printf "%.9f", $1 / 1e9 }}')" >&2"""
EXTRACT = 'tracemount --no-cache --extract "$SOURCE" parquet "$SCRATCH/parquet" && cd "$SCRATCH"'

KINETO_QUERY = Work(QUERY, check=count_rows("kind = 'call' and category = 'kernel'"), expect=KERNELS)
OTF2_QUERY = Work(QUERY, check=count_rows("kind = 'call'"), expect=ENTERS)
# otf2-print cannot open so many locations.
MANY_RANKS_QUERY = Work(
    QUERY,
    check=format_query("select count(distinct rank) from 'parquet/*.parquet'"),
    expect="ls traces | grep -c evt$",
)
ON_JSON = SOURCE.but("DuckDB on the JSON", work=Work(JSON_QUERY), needs="duckdb")
ON_COPY = SOURCE.but("an extracted copy", work=Work(f"{EXTRACT} && {SECOND_QUERY}", self_timed=True), needs="duckdb")
OTF2_PRINT = READ_ONLY.but(READ_ONLY.label, needs="duckdb")
ON_MOUNT = Work(SECOND_QUERY, check=QUERY, expect=f"{EXTRACT} && {QUERY}", self_timed=True)
# As many events as in WIDE.
RANKS_4096 = otf2(4_096, 348)

CASES = (
    Case("parquet-kineto", KINETO, "gz", KINETO_QUERY, ON_JSON, subject=VIEWS, runs=3),
    *(
        Case(f"parquet-{kind}", workload, "gz", KINETO_QUERY, ON_JSON, subject=VIEWS, runs=3)
        for kind, workload in SAMPLES.items()
    ),
    Case("parquet-second-query", KINETO, "gz", ON_MOUNT, ON_COPY, subject=VIEWS),
    Case("parquet-otf2", WIDE, "plain", OTF2_QUERY, OTF2_PRINT, subject=VIEWS, runs=3),
    Case(
        "parquet-4096",
        RANKS_4096,
        "plain",
        MANY_RANKS_QUERY,
        VIEWS.but("64 ranks", workload=WIDE, needs="duckdb"),
        subject=VIEWS,
        runs=3,
    ),
)
