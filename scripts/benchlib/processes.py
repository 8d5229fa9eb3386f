"""Runs commands with a time limit, and watches the daemons that they leave."""

import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path


class Failure(Exception):
    """A run gave no figure. The text says why."""


def _time_out(*_):
    raise TimeoutError


def shell(command, environment, log, timeout, output=subprocess.DEVNULL):
    """Standard error goes to the file `log`: a daemon would hold a pipe open."""
    with open(log, "wb") as errors:
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
    # Popen.wait(timeout) polls, which would round the times up.
    signal.signal(signal.SIGALRM, _time_out)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        process.wait()
    except TimeoutError:
        raise Failure(f"timed out after {timeout:g} s") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode != 0:
        lines = log.read_text(errors="replace").strip().splitlines()
        raise Failure(f"failed: {lines[-1] if lines else f'exit status {process.returncode}'}")


def daemons_of(mountpoint):
    """The processes with `mountpoint` as an argument. It is a fresh temporary name, so they are all ours."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if bytes(mountpoint) in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return found


def clear_mountpoint(mountpoint):
    """Removes whatever a failed or interrupted run has left there."""
    for pid in daemons_of(mountpoint):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    subprocess.run(["fusermount3", "-uzq", mountpoint], stderr=subprocess.DEVNULL, check=False)


def peak_memory(pid):
    """In bytes; 0 once the process has ended."""
    with suppress(OSError):
        if match := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(match[1]) * 1024
    return 0


@contextmanager
def watching_memory(pids, peaks):
    """Keeps adding the processes' peak memory to the list `peaks`, to catch what they take just before they end."""
    done = threading.Event()

    def watch():
        while not done.wait(0.001):
            peaks.append(sum(map(peak_memory, pids)))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
