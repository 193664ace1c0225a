"""Runs whole processes, and watches their memory."""

import subprocess
import sys
import time
from pathlib import Path


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def fastcooc(*arguments, **options):
    return python("-m", "fastcooc", *arguments, **options)


def anonymous_bytes(pid):
    """Linux only. File pages do not count, since the system can drop them."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("RssAnon"))


def peak_memory(setup, job):
    """Return the anonymous memory after ``setup``, its peak in ``job``, and what that printed."""
    code = f"import fastcooc as fc\n{setup}\nprint(flush=True); input()\n{job}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as child:
        child.stdout.readline()
        before = peak = anonymous_bytes(child.pid)
        print(file=child.stdin, flush=True)
        while child.poll() is None:
            peak = max(peak, anonymous_bytes(child.pid))
            time.sleep(0.005)
        assert child.returncode == 0
        return before, peak, child.stdout.read()
