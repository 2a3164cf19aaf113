"""Times sweeps of cold and warm agents. CPU time is given too, since other work on the machine disturbs it less."""

import contextlib
import ctypes
import os
import resource
import sys
import tempfile
import time

from lab import EXAMPLES, redloop

PR_SET_CHILD_SUBREAPER = 36


def cpu_seconds():
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(label, example, *arguments, status, launcher=()):
    command = [*launcher, sys.executable, EXAMPLES / "python" / example]
    began, cpu = time.monotonic(), cpu_seconds()
    runs = redloop("run", *arguments, "--", *command, status=status)["runs"]
    wall, cpu = time.monotonic() - began, cpu_seconds() - cpu
    print(f"{label}: {runs} runs in {wall:.1f} s ({runs / wall:.2f} a second), {cpu:.1f} s of CPU", flush=True)
    return runs / wall, runs / cpu


# The workers that redloop kills become our children, so that their CPU time is counted. This needs Linux.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    measure("filling the bytecode cache", "mended.py", "any-no-faults", "--seeds", 1, status=0)
    # Without this variable, the worker answers once and exits.
    once = ["env", "-u", "REDLOOP_TURN"]
    cold = measure("LangChain, cold", "mended.py", "any-no-faults", "--seeds", 10, status=0, launcher=once)
    warm = measure("LangChain, warm, with its starts", "mended.py", "any-no-faults", "--seeds", 2000, status=0)
    print(f"warm is {warm[0] / cold[0]:.0f} times as fast by the clock, and {warm[1] / cold[1]:.0f} times by CPU")
    measure("the default suite, OpenAI SDK, cold", "loop.py", status=1)
    measure("the default suite, LangChain, cold", "agent.py", status=1)
