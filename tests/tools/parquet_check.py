"""parquet_check.py [[--text|--window] ROOT]...: compares parquet/ in each tree with its summary/.

In the trees after --text it also compares every row with text/, and checks the ids, the parents and the statistics.
Those after --window were narrowed in time, so their steps are not compared.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

ESCAPES = {b"t": b"\t", b"n": b"\n", b"r": b"\r", b"\\": b"\\"}
DATABASE = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
Row = dict[str, Any]


def unescape_field(field: bytes) -> str:
    raw = re.sub(rb"\\(x..|.)", lambda match: ESCAPES.get(match[1]) or bytes([int(match[1][1:], 16)]), field)
    return raw.decode(errors="backslashreplace")


def read_tsv(path: Path) -> list[Row]:
    header, *lines = path.read_bytes().split(b"\n")[:-1]
    names = header.decode().split("\t")
    return [
        dict(zip(names, map(unescape_field if b"\\" in line else bytes.decode, line.split(b"\t")), strict=True))
        for line in lines
    ]


def parse_nanoseconds(seconds: str) -> int | None:
    return int(seconds.replace(".", "")) if seconds else None


def assert_same_counts(subject: str, actual: Counter[Any], expected: Counter[Any]) -> None:
    differences = [(key, actual[key], expected[key]) for key in {*actual, *expected} if actual[key] != expected[key]]
    assert not differences, f"{subject}: (key, actual, expected) {differences[:5]}"


def check_profile(root: Path) -> None:
    expected: Counter[Any] = Counter()
    for row in read_tsv(root / "summary/profile.tsv"):
        key = row["rank"], row["thread"], row["name"], row["category"]
        expected[*key, "calls"] += int(row["calls"] or 0)
        expected[*key, "self_ns"] += parse_nanoseconds(row["exclusive_s"]) or 0
    actual: Counter[Any] = Counter()
    for *names, call_count, self_ns in DATABASE.execute(f"""
        select coalesce(rank::varchar, label), thread, name, category, call_count, self_ns from (
            select rank, label, thread, name, category, count_if(kind = 'call') call_count, sum(self_ns) self_ns
            from '{root}/parquet/*.parquet' where self_ns is not null group by all)""").fetchall():
        actual[*(name or "" for name in names), "calls"] += call_count
        actual[*(name or "" for name in names), "self_ns"] += self_ns
    assert_same_counts(f"{root}: DuckDB", actual, expected)


def check_steps(root: Path) -> None:
    """A step's gpu_s spans the work that was launched in it."""
    path = root / "summary/steps.tsv"
    if not path.exists():
        return
    steps = [row for row in read_tsv(path) if row["step"]]
    # Each of a rank's cycles or workers may count its steps from the same number.
    occurrences = Counter((row["rank"], int(row["step"])) for row in steps)
    spans = {(row["rank"], int(row["step"])): parse_nanoseconds(row["gpu_s"]) for row in steps}
    actual = {
        (rank, step): span
        for rank, step, span in DATABASE.execute(f"""
            select coalesce(rank::varchar, label), step, max(start_ns + duration_ns) filter (launch_id is not null) -
                min(start_ns) filter (launch_id is not null)
            from '{root}/parquet/*.parquet' where step is not null group by all""").fetchall()
    }
    assert actual.keys() == spans.keys(), f"{root}: steps {actual.keys() ^ spans.keys()}"
    for key, span in spans.items():
        assert occurrences[key] > 1 or actual[key] == span, f"{root}: step {key} spans {actual[key]}, expected {span}"


def check_with_pyarrow(root: Path) -> None:
    totals = DATABASE.execute(f"select count(*), sum(self_ns) from '{root}/parquet/*.parquet'").fetchone()
    row_count = self_ns = 0
    for path in (root / "parquet").iterdir():
        table = pq.ParquetFile(path).read(use_threads=False)
        row_count += table.num_rows
        self_ns += table["self_ns"].combine_chunks().sum().as_py() or 0
    assert (row_count, self_ns) == (totals[0], totals[1] or 0), f"{root}: pyarrow has {row_count}, {self_ns}"


def check_statistics(file: Any) -> None:
    for group_index in range(file.num_row_groups):
        group = file.read_row_group(group_index)
        for index, name in enumerate(group.column_names):
            statistics = file.metadata.row_group(group_index).column(index).statistics
            values = group[name].drop_null().to_pylist()
            assert statistics.null_count == group[name].null_count, name
            if statistics.has_min_max or (values and isinstance(values[0], int)):
                assert (statistics.min, statistics.max) == (min(values), max(values)), name


def check_parents(rows: list[Row]) -> None:
    by_id = {row["id"]: row for row in rows}
    assert len(by_id) == len(rows), "ids repeat"
    for row in rows:
        parent = by_id[row["parent_id"]] if row["parent_id"] is not None else None
        assert row["depth"] == (parent["depth"] + 1 if parent else 0), row
        assert row["args"] is None or isinstance(json.loads(row["args"]), dict), row
        if parent:
            end = row["start_ns"] + (row["duration_ns"] if row["kind"] == "call" else 0)
            assert (parent["kind"], parent["thread"]) == ("call", row["thread"]), row
            assert parent["start_ns"] <= row["start_ns"] <= end <= parent["start_ns"] + parent["duration_ns"], row


def check_text(rows: list[Row], path: Path) -> None:
    """For a trace in which every call ends."""
    expected: Counter[Any] = Counter()
    for line in read_tsv(path):
        start, duration = parse_nanoseconds(line["time"]) or 0, parse_nanoseconds(line["duration"])
        names = line["rank"], line["thread"], line["name"], line["category"]
        if line["kind"] == "leave" and duration is not None:
            expected["call", *names, start - duration, duration] += 1
        elif line["kind"] != "enter":
            value = float(line["detail"].split()[0].removeprefix("value=")) if line["kind"] == "counter" else None
            expected[line["kind"], *names, start, duration, line["peer"], line["bytes"], value] += 1
    actual: Counter[Any] = Counter()
    for row in rows:
        text = {name: "" if value is None else str(value) for name, value in row.items()}
        key = row["kind"], text["rank"] or row["label"], text["thread"], text["name"], text["category"]
        details = () if row["kind"] == "call" else (text["peer"], text["bytes"], row["value"])
        actual[*key, row["start_ns"], row["duration_ns"], *details] += row["name"] != "<unsampled>"
    assert_same_counts(str(path), actual, expected)


def check_rows(root: Path) -> None:
    for text_path in (root / "text").iterdir():
        file = pq.ParquetFile(root / "parquet" / f"{text_path.stem}.parquet")
        rows = file.read().to_pylist()
        assert all(row["label"] == text_path.stem for row in rows)
        check_statistics(file)
        check_parents(rows)
        check_text(rows, text_path)


def main(arguments: list[str]) -> None:
    mode = None
    for argument in arguments:
        if argument in ("--text", "--window"):
            mode = argument
            continue
        root = Path(argument)
        check_profile(root)
        check_with_pyarrow(root)
        if mode != "--window":
            check_steps(root)
        if mode == "--text":
            check_rows(root)


if __name__ == "__main__":
    main(sys.argv[1:])
