"""Runs one case: checks the bytes, then times the contenders in turn."""

import hashlib
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Optional

from .cases import Case
from .contenders import PLAIN, SOURCE, Contender
from .processes import Failure, clear_mountpoint, daemons_of, peak_memory, shell, watching_memory


@dataclass
class Result:
    contender: Contender
    times: list = field(default_factory=list)
    peaks: list = field(default_factory=list)  # bytes of memory
    decoded: list = field(default_factory=list)  # bytes
    amount: float = 1
    failure: Optional[str] = None

    @property
    def label(self):
        return self.contender.label

    @property
    def seconds(self):
        return None if self.failure else statistics.median(self.times)

    @property
    def peak(self):
        return max(self.peaks, default=None)


@dataclass
class Outcome:
    case: Case
    trace_bytes: int
    subject: Result
    baseline: Result
    others: list
    against: Optional[Result]  # the subject, from another build


@contextmanager
def digesting(digest):
    """Gives a descriptor; all that is written to it goes into `digest`."""
    reader, writer = os.pipe()

    def drain():
        with open(reader, "rb", buffering=0) as pipe:
            while block := pipe.read(1 << 16):
                digest.update(block)

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        yield writer
    finally:
        os.close(writer)
    thread.join()


class Runner:
    """One contender in one case, with folders of its own that last until `cleanup` closes."""

    def __init__(self, case, contender, work_folder, cleanup):
        self.case = case
        self.contender = contender
        self.work = contender.work or case.work
        self.workload = contender.workload or case.workload
        self.result = Result(contender)
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=work_folder)))
        self.log = home / "log"
        self.folders = {name: home / name.lower() for name in ("MOUNT", "CACHE", "SCRATCH", "SLOW")}
        for folder in self.folders.values():
            folder.mkdir()
        source = self.workload.form(work_folder, contender.form or case.form)
        self.environment = {**os.environ, "LC_ALL": "C", "SOURCE": source, **self.folders}
        if build := contender.build:
            self.environment["PATH"] = f"{build}:{build}/examples:{os.environ['PATH']}"
        if case.latency_ms:
            cleanup.callback(clear_mountpoint, self.folders["SLOW"])
            self._shell(f'slowfs {case.latency_ms} "$SOURCE" "$SLOW"')
            self.environment["SOURCE"] = self.folders["SLOW"]

    def _shell(self, command, output=subprocess.DEVNULL):
        start = time.perf_counter()
        shell(command, self.environment, self.log, self.contender.timeout, output)
        return time.perf_counter() - start

    def _work(self, command, output):
        prelude = f"events() {{ {self.contender.events}; }}; cd {self.contender.folder} || exit"
        return self._shell(f"{prelude}; {command}", output)

    def _read_counters(self):
        """Records the daemon's counters, and returns its process ids."""
        if self.contender.status:
            status = _printed(self._shell, self.contender.status)
            pids = [int(_value("pid", status))]
            self.result.decoded.append(int(_value("decoded_bytes", status)))
        else:
            pids = daemons_of(self.folders["MOUNT"])
        if pids:
            self.result.peaks.append(sum(map(peak_memory, pids)))
        return pids

    def _run(self, command, output=subprocess.DEVNULL, timed=False):
        """Returns the time of mount + work + unmount, and what the work wrote to standard error."""
        if not self.contender.mount:
            return self._work(command, output), self.log.read_text(errors="replace")
        seconds = self._shell(self.contender.mount)
        seconds += self._work(command, output)
        errors = self.log.read_text(errors="replace")
        pids = self._read_counters()
        if self.work.amount:
            self.result.amount = float(_value("amount", _printed(self._work, self.work.amount)))
        with nullcontext() if timed else watching_memory(pids, self.result.peaks):
            seconds += self._shell(self.contender.unmount)
        return seconds, errors

    @contextmanager
    def _tidily(self):
        try:
            yield
        finally:
            if self.contender.mount:
                clear_mountpoint(self.folders["MOUNT"])
            for name in ("SCRATCH",) if self.case.indexed else ("SCRATCH", "CACHE"):
                shutil.rmtree(self.folders[name])
                self.folders[name].mkdir()

    def index(self):
        with self._tidily():
            if self.contender.index:
                self._shell(self.contender.index)
            else:
                self._run(self.work.timed)
                self.result.decoded.clear()

    def digest(self, command):
        digest = hashlib.sha256()
        with self._tidily(), digesting(digest) as output:
            self._run(command, output)
        return digest.digest()

    def time(self):
        with self._tidily():
            seconds, errors = self._run(self.work.timed, timed=True)
        self.result.times.append(float(_value("seconds", errors)) if self.work.self_timed else seconds)


def _printed(run, command):
    with tempfile.TemporaryFile("w+") as output:
        run(command, output)
        output.seek(0)
        return output.read()


def _value(key, text):
    match = re.search(rf"^{key}: *([0-9.]+)", text, re.MULTILINE)
    if not match:
        raise Failure(f"failed: printed no '{key}:' line")
    return match[1]


def _each(runners, step):
    """A contender that has failed takes no further part."""
    for runner in runners:
        if not runner.result.failure:
            try:
                step(runner)
            except Failure as failure:
                runner.result.failure = str(failure)


def measure(case, work_folder, runs, time_limit, with_others, check, other_build):
    others = [other for other in case.others if with_others and other != case.baseline and other.installed()]
    if other_build:
        others.append(case.subject.but("other build", build=other_build))
    with ExitStack() as cleanup:
        runners = [Runner(case, each, work_folder, cleanup) for each in (case.subject, case.baseline, *others)]
        tested = [each for each in runners if each is runners[0] or each.contender.mount or each.contender.build]
        right_digests = {}

        def check_bytes(runner):
            command = runner.work.check or runner.work.timed
            key = (runner.workload, runner.work)
            if key not in right_digests:
                local = replace(case, workload=runner.workload, latency_ms=0)
                reference = Runner(local, SOURCE if runner.work.expect else PLAIN, work_folder, cleanup)
                right_digests[key] = reference.digest(runner.work.expect or command)
            if runner.digest(command) != right_digests[key]:
                raise Failure("failed: wrong bytes")

        if case.indexed:
            _each(tested, Runner.index)
        if check:
            _each(tested, check_bytes)
        deadline = time.monotonic() + time_limit
        for _ in range(runs or case.runs):
            _each(runners, Runner.time)
            if time.monotonic() > deadline:
                break
    subject, baseline, *others = (runner.result for runner in runners)
    against = others.pop() if other_build else None
    return Outcome(case, case.workload.size(work_folder), subject, baseline, others, against)
