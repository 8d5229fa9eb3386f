"""Compares the views of an OTF2 mount with what otf2-print shows, or with a sample's table.

    otf2_check.py print MOUNT PLAIN_ANCHOR
    otf2_check.py table MOUNT TABLE
"""
import collections
import itertools
import re
import subprocess
import sys

KINDS = {
    "enter": "ENTER", "leave": "LEAVE", "send": "MPI_I?SEND", "recv": "MPI_I?RECV", "counter": "METRIC",
    "collective": "(MPI|NON_BLOCKING)_COLLECTIVE_.*", "sample": "CALLING_CONTEXT_.*",
    "io": "IO_(.*_HANDLE|SEEK|DELETE_FILE|OPERATION_(BEGIN|COMPLETE))",
    "mark": "PROGRAM_.*|PARAMETER_.*|BUFFER_FLUSH|MEASUREMENT_ON_OFF", "other": ".*",
}
NAMES = {"PROGRAM_BEGIN": "process begin", "PROGRAM_END": "process end", "RMA_PUT": "put", "RMA_GET": "get",
         "IO_CREATE_HANDLE": "open", "IO_DESTROY_HANDLE": "close", "IO_SEEK": "seek", "IO_OPERATION_COMPLETE": "",
         "MPI_COLLECTIVE_BEGIN": "", "NON_BLOCKING_COLLECTIVE_REQUEST": ""}


def rows(path):
    with open(path, errors="replace") as file:
        header = next(file).rstrip("\n").split("\t")
        return [dict(zip(header, line.rstrip("\n").split("\t"))) for line in file]


def nanoseconds(seconds):
    return int(seconds.replace(".", ""))


def require(actual, expected, where):
    if actual != expected:
        sys.exit(f"{where}: got {actual}, expected {expected}")


def names_of(event, kind, rest):
    """One for each line. None if otf2-print does not tell."""
    if kind == "counter":
        return re.findall(r'\("(.*?)" <\d+>; ', rest)
    if event in NAMES or kind in ("send", "recv"):
        return [NAMES.get(event, "")]
    if event == "CALLING_CONTEXT_LEAVE":
        return [None]
    if match := re.match(r'(?:Region|Calling Context|Parameter): "(.*?)" <\d+>', rest):
        return [match[1].replace("\\", "\\\\") or None]
    if match := re.search(r"Operation: (\w+)" if kind == "collective" else r"Mode: (READ|WRITE)\b", rest):
        return [match[1].lower()]
    if event == "MEASUREMENT_ON_OFF":
        return ["measurement " + rest.split()[1].lower()]
    return [event.removeprefix("MPI_").replace("_", " ").lower()]


def check_print(anchor):
    def show(*options):
        return subprocess.run(["otf2-print", *options, anchor], capture_output=True, check=True).stdout.decode(
            errors="replace")

    rate = int(re.search(r"Ticks per Seconds: (\d+)", show("-G"))[1])
    expected, calls, kinds = collections.defaultdict(list), collections.defaultdict(list), {}
    for event, location, ticks, rest in re.findall(r"^([A-Z_0-9]+) +(\d+) +(\d+) *(.*)$", show(), re.M):
        if event not in kinds:
            kinds[event] = next(kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, event))
        peer = re.search(r'(?:Receiver|Sender|Root|Remote): \w+ \(".*?" <(\d+)>\)', rest)
        for name in names_of(event, kinds[event], rest):
            # A leave is named after the innermost open call, even where regions overlap.
            if event == "ENTER":
                calls[location].append(name)
            elif event == "LEAVE" and calls[location]:
                name = calls[location].pop()
            expected[location].append(
                (int(ticks) * 10**9 // rate, kinds[event], name, files[peer[1]]["rank"] if peer else ""))
    require(bool(expected), True, "otf2-print shows events")
    for location in files.keys() | expected.keys():
        lines = lines_of(location)
        require(len(lines), len(expected[location]), f"lines of {location}")
        for number, line, event in zip(itertools.count(2), lines, expected[location]):
            name = None if event[2] is None else line["name"]
            require((time_of(line), line["kind"], name, line["peer"]), event, f"line {number} of {location}")


def check_table(table):
    require(list(files), [row["location"] for row in rows(table)], "locations")
    for row in rows(table):
        file, lines, rate = files[row["location"]], lines_of(row["location"]), int(row["ticks_per_second"])
        sends = collections.defaultdict(list)
        for line in lines:
            if line["kind"] == "send":
                sends[int(line["peer"])].append(int(line["bytes"]))
        receivers = ",".join(f"{peer}:{len(sizes)}:{sum(sizes)}" for peer, sizes in sorted(sends.items()))
        require((file["rank"], file["thread"], str(len(lines)), receivers),
                (row["rank"], row["thread"], row["lines"], row["receivers"]), row["location"])
        kinds = collections.Counter(line["kind"] for line in lines)
        if not kinds["sample"]:
            require(kinds["enter"], int(row["enters"]), f"calls of {row['location']}")
        require([time_of(line) for line in lines[:1] + lines[-1:]],
                [int(row[key]) * 10**9 // rate for key in ("first_time", "last_time") if row[key]], row["location"])


def lines_of(location):
    return rows(f"{mount}/text/{files[location]['file'].removesuffix('.evt')}.tsv")


def time_of(line):
    return origin + nanoseconds(line["time"])


way, mount, reference = sys.argv[1:]
files = {re.search(r"(\d+)\.evt", row["source"])[1]: row for row in rows(f"{mount}/summary/ranks.tsv")}
origin = next(nanoseconds(row["value"]) for row in rows(f"{mount}/summary/run.tsv") if row["key"] == "origin")
{"print": check_print, "table": check_table}[way](reference)
