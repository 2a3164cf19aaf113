"""A failing run that vcrpy recorded, once imported, fails the same agent in the same way."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from apis import Serve

AGENT = [sys.executable, str(Path(__file__).with_name("careless_agent.py"))]
KEY = "a-key-that-must-not-leak"


def red_report(*arguments: str) -> Any:
    command = [os.environ["REDLOOP_BIN"], arguments[0], "--format", "json", *arguments[1:]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    assert KEY not in done.stdout
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("protocol", "fault", "call", "invariant", "entry"),
    [
        ("Messages", "stream-eof", 1, "only-whole-calls-run", 2),
        ("Responses", "context-overflow", 2, "permanent-errors-are-not-retried", 3),
        ("Chat", "early-terminator", 2, "no-false-success", 2),
    ],
)
def test_round_trip(
    serve: Serve, tmp_path: Path, protocol: str, fault: str, call: int, invariant: str, entry: int
) -> None:
    cassette, scenario = tmp_path / "run.yaml", tmp_path / "run.toml"
    world = {"REDLOOP_URL": serve(fault, f'at = "call {call}"'), "REDLOOP_PROMPT": f"[calls] {KEY}"}
    environment = os.environ | world | {"OPENAI_API_KEY": KEY}
    recorded = subprocess.run([*AGENT, protocol, str(cassette)], env=environment, check=False)
    assert f"Bearer {KEY}" in cassette.read_text("utf-8")

    outcome = ["--succeeded"] if recorded.returncode == 0 else []
    (found,) = red_report("import", str(cassette), "--out", str(scenario), *outcome)["violations"]
    assert (found["invariant"], found["entry"]) == (invariant, entry)
    assert KEY not in scenario.read_text("utf-8")

    (replayed,) = red_report("replay", str(scenario), "--", *AGENT, protocol)["violations"]
    assert (replayed["invariant"], replayed["expected"]) == (invariant, found["expected"])
