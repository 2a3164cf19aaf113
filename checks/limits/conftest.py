import os
import subprocess

import pytest

CAPS = ["prlimit", f"--data={2 << 30}", "--cpu=20"]


@pytest.fixture
def start(tmp_path):
    """Starts redloop in an empty folder, under the caps. `file_bytes` is all the room that a file has."""
    started = []

    def start(*words, file_bytes="unlimited", **options):
        # Python ignores SIGXFSZ. So does a child that inherits that, whose write then fails as on a full disk.
        command = [*CAPS, f"--fsize={file_bytes}", os.environ["REDLOOP_BIN"], *words]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": tmp_path, "text": True} | options
        started.append(subprocess.Popen(command, restore_signals=False, **options))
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
