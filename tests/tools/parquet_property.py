"""parquet_property.py write|check SEED DIRECTORY: writes random JSON traces, or checks the parquet/ of those traces.

DuckDB, pyarrow, polars and pandas must each give exactly the rows that the generator knows.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

# Around the ends of a miniblock, a block and a page.
ROW_COUNTS = (0, 1, 2, 8, 9, 32, 33, 34, 128, 129, 130, 257, 1000, 4096, 4097)
NAME_PIECES = (
    b"a",
    b"kernel",
    b" ",
    b'"',
    b"\\",
    b"\t",
    b"\n",
    b"=",
    "é😀".encode(),
    b"\xff",
    b"\xc3(",
    b"\xed\xa0x",
    b"x" * 90,
)
COLUMNS = ("id", "parent_id", "depth", "kind", "name", "start_ns", "duration_ns", "self_ns", "bytes", "value", "args")
Row = dict[str, Any]


def quote_bytes(text: bytes) -> bytes:
    return json.dumps(text.decode("latin-1"), ensure_ascii=False).encode("latin-1")


def format_microseconds(nanoseconds: int) -> bytes:
    return b"%d.%03d" % divmod(nanoseconds, 1000)


class Rank:
    def __init__(self, generator: random.Random, row_count: int) -> None:
        self.generator = generator
        self.row_count = row_count
        self.names = [
            b"n%d" % index + b"".join(generator.choices(NAME_PIECES, k=generator.randrange(5)))
            for index in range(generator.choice((1, 3, 700)))
        ]
        self.max_gap_bits = generator.choice((1, 12, 36))
        self.counter_share = generator.choice((0, 0.3, 1))
        self.time = 0
        self.rows: list[Row] = []
        self.events: list[bytes] = []
        while len(self.rows) < row_count:
            self.add_row(None)

    def advance_time(self) -> None:
        self.time += 1 + self.generator.getrandbits(self.generator.randint(0, self.max_gap_bits))

    def add_row(self, parent: Row | None) -> Row:
        name = self.generator.choice(self.names)
        row: Row = dict.fromkeys(COLUMNS)
        row.update(id=len(self.rows), name=name.decode(errors="backslashreplace"), start_ns=self.time, depth=0)
        if parent:
            row.update(parent_id=parent["id"], depth=parent["depth"] + 1)
        self.rows.append(row)
        head = b'{"pid":1,"name":%s,"ts":%s,' % (quote_bytes(name), format_microseconds(self.time))
        self.advance_time()
        if self.generator.random() < self.counter_share:
            members = self.add_counter(row)
        elif parent is None and self.generator.random() < 0.3:
            members = self.add_copy(row)
        else:
            members = self.add_call(row)
        self.events.append(head + members + b"}")
        self.advance_time()
        return row

    def add_counter(self, row: Row) -> bytes:
        value = self.generator.choice((0, -7, self.generator.uniform(-1, 1) * 10.0 ** self.generator.randint(-99, 99)))
        row.update(kind="counter", value=value, args={"series": "s"})
        return b'"tid":1,"ph":"C","args":{"s":%r}' % value

    def end_call(self, row: Row, child_time: int) -> bytes:
        duration = self.time - row["start_ns"]
        row.update(kind="call", duration_ns=duration, self_ns=duration - child_time)
        return b'"ph":"X","dur":%s' % format_microseconds(duration)

    def add_copy(self, row: Row) -> bytes:
        """Its sizes give deltas of every width."""
        size = self.generator.getrandbits(self.generator.choice((1, 9, 20, 30, 40, 47, 55, 63)))
        row.update(bytes=size, args={"bytes": size})
        return self.end_call(row, 0) + b',"tid":2,"cat":"gpu_memcpy","args":{"bytes":%d}' % size

    def add_call(self, row: Row) -> bytes:
        child_time = 0
        while len(self.rows) < self.row_count and row["depth"] < 20 and self.generator.random() < 0.45:
            child_time += self.add_row(row)["duration_ns"] or 0
        members = self.end_call(row, child_time) + b',"tid":1'
        if self.generator.random() < 0.5:
            return members
        # In JSON, a byte that is not UTF-8 is taken as Latin-1.
        row["args"] = {"Input Dims": [[row["id"], 2], []], "text": 'é"\xff'}
        return members + b',"args":{"Input Dims": [[%d, 2], []], "text": "\xc3\xa9\\"\xff"}' % row["id"]


def read_with_each_reader(path: Path) -> dict[str, list[Row]]:
    import duckdb
    import pandas
    import polars
    import pyarrow.parquet as pq
    from parquet_check import check_statistics

    check_statistics(pq.ParquetFile(path))
    frame = pandas.read_parquet(path, dtype_backend="pyarrow")
    duckdb_rows = duckdb.execute(f"select {', '.join(COLUMNS)} from '{path}'").fetchall()
    return {
        "DuckDB": [dict(zip(COLUMNS, row, strict=True)) for row in duckdb_rows],
        "pyarrow": pq.read_table(path, columns=list(COLUMNS)).to_pylist(),
        "polars": polars.read_parquet(path).select(COLUMNS).to_dicts(),
        "pandas": frame[list(COLUMNS)].to_dict("records"),
    }


def main(mode: str, seed: str, directory: str) -> None:
    generator = random.Random(int(seed))
    for number, row_count in enumerate(ROW_COUNTS):
        rank = Rank(generator, row_count)
        if mode == "write":
            Path(directory, f"rank{number}.json").write_bytes(b'{"traceEvents":[%s]}' % b",\n".join(rank.events))
            continue
        for reader, rows in read_with_each_reader(Path(directory, f"{number:02}.parquet")).items():
            assert len(rows) == row_count, f"{reader}, rank {number}: {len(rows)} rows, expected {row_count}"
            for row, expected in zip(sorted(rows, key=lambda row: row["id"]), rank.rows, strict=True):
                row["args"] = row["args"] and json.loads(row["args"])
                assert row == expected, f"{reader}, rank {number}: {row}, expected {expected}"


main(*sys.argv[1:])
