"""Starts `redloop serve` for each check."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from apis import Serve

SCRIPT = (Path(__file__).parent.parent / "script.toml").read_text(encoding="utf-8")


@pytest.fixture
def serve(tmp_path: Path) -> Iterator[Serve]:
    with ExitStack() as servers:

        def start(fault: str | None = None, details: str = 'at = "call"') -> str:
            scenario = tmp_path / "scenario.toml"
            scenario.write_text(SCRIPT + (f'[[faults]]\nkind = "{fault}"\n{details}' if fault else ""), "utf-8")
            command = [os.environ["REDLOOP_BIN"], "serve", str(scenario), "--port", "0"]
            server = servers.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            servers.callback(server.kill)
            assert server.stdout
            url: str = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            return url

        yield start
