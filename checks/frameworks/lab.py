"""Runs the redloop binary as a user does, and reads its JSON."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
NODE_SCRIPTS = Path(os.environ["NODE_SCRIPTS"])
AGENTS = {
    **{
        name: [sys.executable, HERE / "agents" / f"{name.replace('-', '_')}_agent.py"]
        for name in ["semantic-kernel", "openai-agents", "pydantic-ai", "langchain", "anthropic"]
    },
    "ai": ["node", NODE_SCRIPTS / "ai_agent.js"],
}


def redloop(verb: str, *arguments: object, status: int) -> Any:
    words = [os.environ["REDLOOP_BIN"], verb, "--format", "json", *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", check=False)
    assert done.stdout and done.returncode == status, done.stderr + json.dumps(failures_in(done.stdout), indent=2)
    return json.loads(done.stdout)


def failures_in(stdout: str) -> object:
    report = json.loads(stdout or "{}")
    failed = {it["name"]: it["failures"] for it in report.get("scenarios", []) if it["failures"]}
    return report.get("violations", failed)


def names(findings: list[Any]) -> set[str]:
    return {finding["invariant"] for finding in findings}


def events(replay: Any, kind: str) -> list[Any]:
    return [event for event in replay["events"] if event["event"] == kind]
