"""odd_archive.py FILE ENTRY...: writes a pax tar, or a stored zip if FILE ends in .zip, with names just as given.

An entry is NAME=TEXT for a file, NAME/ for a folder, NAME->TARGET for a link, and in a tar NAME=>TARGET for a
hard link, fifo:NAME or device:NAME.
"""

import io
import re
import stat
import sys
import tarfile
import warnings
import zipfile


def parse(entry):
    """Returns the entry's name, its type as in a tar, and its text or target."""
    special = re.fullmatch(r"(fifo|device):(.*)", entry)
    if special:
        return special[2], tarfile.FIFOTYPE if special[1] == "fifo" else tarfile.CHRTYPE, ""
    parts = re.fullmatch(r"(.*?)(->|=>|=)(.*)", entry, re.DOTALL)
    if not parts:
        return entry, tarfile.DIRTYPE, ""
    return parts[1], {"->": tarfile.SYMTYPE, "=>": tarfile.LNKTYPE, "=": tarfile.REGTYPE}[parts[2]], parts[3]


def write_tar(path, entries):
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
        for name, kind, text in entries:
            member = tarfile.TarInfo(name)
            member.type = kind
            content = text.encode()
            if kind == tarfile.REGTYPE:
                member.size = len(content)
            else:
                member.linkname = text
            archive.addfile(member, io.BytesIO(content))


def write_zip(path, entries):
    modes = {tarfile.REGTYPE: stat.S_IFREG, tarfile.DIRTYPE: stat.S_IFDIR, tarfile.SYMTYPE: stat.S_IFLNK}
    warnings.filterwarnings("ignore", "Duplicate name")
    with zipfile.ZipFile(path, "w") as archive:
        for name, kind, text in entries:
            member = zipfile.ZipInfo(name)
            member.external_attr = (modes[kind] | 0o755) << 16
            archive.writestr(member, text)


write = write_zip if sys.argv[1].endswith(".zip") else write_tar
write(sys.argv[1], map(parse, sys.argv[2:]))
