"""What gets timed: tracemount, the peer mounters, and tools that need no mount.

All commands are for sh, with $SOURCE, $MOUNT, $CACHE (for indexes), $SCRATCH (emptied after each run) and $OPTIONS (for
tracemount) set. Work runs in the folder that holds the trace, where `events` prints the events files' names, each ended
by a NUL.
"""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from .workloads import Workload


@dataclass(frozen=True)
class Work:
    timed: str
    check: Optional[str] = None  # replaces `timed` in the checked run, when that one's output cannot be compared
    expect: Optional[str] = None  # prints the right output from the source; by default the check on the plain form
    self_timed: bool = False  # the figure is the "seconds:" that it prints on standard error
    amount: Optional[str] = None  # prints "amount:", how much was done; the ratio then compares times per unit


@dataclass(frozen=True)
class Contender:
    label: str
    # These three are the case's unless given.
    work: Optional[Work] = None
    form: Optional[str] = None
    workload: Optional[Workload] = None

    mount: Optional[str] = None
    unmount: str = 'fusermount3 -u "$MOUNT"'
    folder: str = '"$SOURCE"'
    events: str = r"printf '%s\0' *.events"
    index: Optional[str] = None  # fills $CACHE; without it, an untimed run does
    status: Optional[str] = None
    needs: Optional[str] = None  # left out unless this program is on PATH
    build: Optional[Path] = None  # its programs come first on PATH
    timeout: float = 600

    def installed(self):
        return self.needs is None or shutil.which(self.needs) is not None

    def but(self, label, **changes):
        return replace(self, label=label, **changes)


TRACEMOUNT = Contender(
    "tracemount",
    mount='tracemount $OPTIONS --cache-dir "$CACHE" "$SOURCE" "$MOUNT"',
    unmount='tracemount -u "$MOUNT"',
    folder='"$MOUNT/files"',
    index='tracemount $OPTIONS --cache-dir "$CACHE" --index "$SOURCE"',
    status='tracemount --status "$MOUNT"',
)

# The same work, with no mount.
PLAIN = Contender("plain copy", form="plain")
SOURCE = Contender("the source")


def decompressor(command, form):
    program = command.split()[0]
    return Contender(program, Work(f"events | xargs -0 {command}"), form, events=rf"printf '%s\0' *.events.{form}")


IGZIP = decompressor("igzip -dc", "gz")
ZCAT = decompressor("zcat", "gz")
OTFDECOMPRESS = decompressor('otfdecompress -o "$SCRATCH"', "z")  # it can only write files


def peer(label, program, arguments, folder='"$MOUNT"', **details):
    return Contender(label, mount=f"{program} {arguments}", folder=folder, needs=program, timeout=60, **details)


FUSE_ARCHIVE = peer("fuse-archive", "fuse-archive", '"$SOURCE"/*.events.* "$MOUNT"')
# With more threads than one, AVFS is many times slower on a big file.
AVFS = peer("AVFS", "avfsd", '"$MOUNT" -s', '"$MOUNT$SOURCE"', events=r"printf '%s#\0' *.events.*")
RATARMOUNT = peer(
    "ratarmount",
    "ratarmount",
    '--recursive --parallelization 0 --index-folders "$CACHE" "$SOURCE" "$MOUNT"',
    events=r"printf '%s\0' *.events.*/*",
)
PEERS = (FUSE_ARCHIVE, AVFS, RATARMOUNT)
