"""The LangChain examples: what the default suite finds in the plain one, and that its advice mends it."""

import json
import sys
import tomllib
from pathlib import Path

from lab import AGENTS, EXAMPLES, events, names, redloop

PLAIN = [sys.executable, EXAMPLES / "python" / "agent.py"]
MENDED = [sys.executable, EXAMPLES / "python" / "mended.py"]


def test_the_default_suite_finds_a_cut_refund_shrinks_it_and_replays_it():
    # The sweep has a warm agent, and accepts its other findings, since each new process costs seconds.
    others = ["history-stays-valid", "no-false-success", "no-runaway", "one-effect-per-call", "stalls-time-out"]
    Path("redloop.toml").write_text("".join(f'[[accept]]\ninvariant = "{it}"\nreason = "known"\n' for it in others))

    report = redloop("run", "--seeds", 8, "--jobs", 2, "--stall", "3s", "--", *AGENTS["langchain"], "stream", status=1)

    failures = {it["name"]: it["failures"] for it in report["scenarios"] if it["failures"]}
    assert {"any-cut-number", "any-cut-replies"} <= set(failures)
    for [failure] in failures.values():
        assert (failure["invariant"], failure["flaky"]) == ("only-whole-calls-run", False)
        assert len(tomllib.loads(Path(failure["case"]).read_text())["faults"]) == 1

    # The case holds for the agent that has no helper too.
    replay = redloop("replay", failures["any-cut-number"][0]["case"], "--", *PLAIN, status=1)

    assert names(replay["violations"]) == {"only-whole-calls-run"}
    meant = json.loads(events(replay, "replied")[0]["reply"]["calls"][0]["arguments"])["amount"]
    digits = str(meant)[: len(str(meant)) // 2]
    assert events(replay, "asked")[1]["results"][0]["text"] == f"Refunded {digits} cents."


def test_the_mended_agent_passes_the_default_suite():
    redloop("run", "--seeds", 10, "--jobs", 3, "--", *MENDED, status=0)
