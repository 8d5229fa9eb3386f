"""random_json.py SEED RANKS FOLDER: writes valid traces in many spellings, with strings that look like JSON.

Prints each slice as Python's json reads it back: rank, end, name and length, as text/ shows them.
"""

import json
import random
import sys
from decimal import ROUND_HALF_UP, Decimal

PIECES = ['"', "\\", ",", ":", "{", "}", "[", "]", " ", "\n", "\t", "/", "é", "😀", "ph", '","ts":', '\n{"ph"', "x" * 30]
ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"})


def space():
    return random.choice(["", "", "", " ", "\n  ", "\r\n", "\t"])


def text():
    return "n" + "".join(random.choices(PIECES, k=random.randrange(8)))


def string(value):
    return json.dumps(value, ensure_ascii=random.random() < 0.5).replace("/", random.choice(["/", "\\/"]))


def number(digit_limit=22):
    value = Decimal(random.randrange(10 ** random.randrange(1, digit_limit))).scaleb(-random.randrange(7, 12))
    return format(value, random.choice("feE"))


def enclose(brackets, items):
    return brackets[0] + (",".join(space() + item + space() for item in items) or space()) + brackets[1]


def an_object(members, depth):
    members = [*members, *((text(), anything(depth + 1)) for _ in range(random.randrange(3)))]
    random.shuffle(members)
    return enclose("{}", (string(key) + space() + ":" + space() + value for key, value in members))


def anything(depth):
    kind = random.randrange(5 if depth < 4 else 3)
    if kind == 3:
        return enclose("[]", (anything(depth + 1) for _ in range(random.randrange(3))))
    if kind == 4:
        return an_object([("ts", number())], depth)
    return [string(text()), number(), random.choice(["true", "false", "null", "-0"])][kind]


def a_slice(start):
    # Below a year, since a slice that ends later than that after the capture is cut.
    duration = number(21)
    return an_object([("ph", '"X"'), ("name", string(text())), ("ts", start), ("dur", duration), ("args", anything(1))], 0)


def nanoseconds(microseconds):
    return int((Decimal(microseconds) * 1000).to_integral_value(ROUND_HALF_UP))


def seconds(time):
    return f"{time // 10**9}.{time % 10**9:09}"


def main(seed, ranks, folder):
    random.seed(int(seed))
    for rank in range(int(ranks)):
        events = enclose("[]", [a_slice("0"), *(a_slice(number()) for _ in range(random.randrange(300)))])
        document = events if rank % 2 else an_object([("traceEvents", events)], 0)
        with open(f"{folder}/rank{rank}.json", "wb") as file:
            file.write(document.encode())
        parsed = json.loads(document, parse_float=Decimal)
        for event in parsed if rank % 2 else parsed["traceEvents"]:
            start, length = nanoseconds(event["ts"]), nanoseconds(event["dur"])
            row = [str(rank), seconds(start + length), event["name"].translate(ESCAPES), seconds(length)]
            sys.stdout.buffer.write(("\t".join(row) + "\n").encode())


main(*sys.argv[1:])
