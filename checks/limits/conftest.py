import os
import resource
import signal
import subprocess

import pytest

MEMORY_BYTES = 2 << 30
CPU_SECONDS = 20


@pytest.fixture
def start(tmp_path):
    """Starts redloop in an empty folder, under the caps. `file_bytes` is all the room that a file has."""
    started = []

    def start(*words, file_bytes=resource.RLIM_INFINITY, **options):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": tmp_path, "text": True} | options
        started.append(subprocess.Popen([os.environ["REDLOOP_BIN"], *words], preexec_fn=cap, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run(start):
    """Runs redloop to its end, and gives its exit status and its stderr."""

    def run(*words, **options):
        process = start(*words, **options)
        errors = process.communicate(timeout=60)[1]
        return process.returncode, errors

    return run
