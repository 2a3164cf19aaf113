"""The `redloop_lab` fixture."""

import contextlib
import os
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Sequence

import pytest

Word = str | os.PathLike[str]


class Lab:
    """Runs the `redloop` binary, and fails the test with its report unless that is green."""

    def __init__(self, binary: str) -> None:
        self._binary = binary

    def run(self, *command: Word, scenarios: Sequence[Word] = (), options: Sequence[Word] = ()) -> str:
        """`redloop run SCENARIOS OPTIONS -- COMMAND`. Returns the report."""
        __tracebackhide__ = True
        with self._start("run", *scenarios, *options, "--", *command) as process:
            return _verdict(process)

    @contextlib.contextmanager
    def serve(self, scenario: Word | None = None, *, seed: int | None = None) -> Iterator[str]:
        """Points clients that are made in the block at `redloop serve`, and judges what they did. Yields its URL."""
        __tracebackhide__ = True
        words = ([] if scenario is None else [scenario]) + ([] if seed is None else ["--seed", str(seed)])
        with self._start("serve", "--port", "0", *words) as process, pytest.MonkeyPatch.context() as patch:
            assert process.stdout
            url = process.stdout.readline().strip()
            if not url:
                _verdict(process)
            for value, names in {
                url: ["REDLOOP_URL", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"],
                f"{url}/v1": ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
                "sk-redloop-dummy": ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"],
            }.items():
                for name in names:
                    patch.setenv(name, value)
            yield url
            process.send_signal(signal.SIGINT)
            _verdict(process)

    @contextlib.contextmanager
    def _start(self, *words: Word) -> Iterator[subprocess.Popen[str]]:
        pipe = subprocess.PIPE
        with subprocess.Popen([self._binary, *words], stdout=pipe, stderr=pipe, encoding="utf-8") as process:
            try:
                yield process
            finally:
                # Not a kill, which would leave redloop no time to end the agent's processes.
                process.terminate()


def _verdict(process: subprocess.Popen[str]) -> str:
    __tracebackhide__ = True
    report, errors = process.communicate()
    if process.returncode != 0:
        pytest.fail(report or errors, pytrace=False)
    return report


@pytest.fixture
def redloop_lab() -> Lab:
    """The redloop lab, from `$REDLOOP_BIN`, or else from this Python's environment or `PATH`."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    binary = shutil.which(os.environ.get("REDLOOP_BIN", "redloop"), path=folders)
    if binary is None:
        pytest.fail("cannot find the redloop binary: put it on PATH, or set REDLOOP_BIN", pytrace=False)
    return Lab(binary)
