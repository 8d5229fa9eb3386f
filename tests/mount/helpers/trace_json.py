"""Reads trace.json strictly, checks that its slices nest, and prints an expression for each event of some phases.

Usage: trace_json.py FILE PHASES EXPRESSION. The expression sees the event's members, `process` and `thread`.
"""
import collections
import decimal
import json
import sys


def refuse(word):
    raise ValueError(f"{word} is not JSON")


path, phases, expression = sys.argv[1:]
with open(path, encoding="utf-8", newline="") as file:
    text = file.read()
events = json.loads(text, parse_constant=refuse, parse_float=decimal.Decimal)["traceEvents"]
assert text.count("\n") == len(events) + 2, "not one event a line"

names = {}
for event in events:
    assert isinstance(event["pid"], int) and isinstance(event["tid"], int), event
    if event["ph"] == "M" and event["name"] in ("process_name", "thread_name"):
        assert event["tid"] not in names, f"named twice: {event}"
        names[event["tid"]] = event["args"]["name"]

open_ends = collections.defaultdict(list)
for event in sorted((each for each in events if each["ph"] == "X"), key=lambda each: (each["ts"], -each["dur"])):
    ends = open_ends[event["tid"]]
    while ends and ends[-1] <= event["ts"]:
        ends.pop()
    assert not ends or event["ts"] + event["dur"] <= ends[-1], f"does not nest: {event}"
    ends.append(event["ts"] + event["dur"])

code = compile(expression, "expression", "eval")
for event in events:
    if event["ph"] in phases:
        known = {"name": None, "dur": None, "args": None, "json": json, **event}
        values = eval(code, {**known, "process": names.get(event["pid"]), "thread": names.get(event["tid"])})
        print(*values if isinstance(values, tuple) else (values,), sep="|")
