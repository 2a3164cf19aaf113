"""What six real frameworks do under faults, and what redloop says of it.

The counts were first measured without redloop, against a scripted server, so they also check the lab's own counting.
"""

import json
from pathlib import Path
from typing import NamedTuple

import pytest
from lab import AGENTS, events, names, redloop

ENDLESS = 'model = [{ then = "always-call" }]'
REFUND = 'model = [{ replies = [{ calls = [{ arguments = \'{"order":"A-4711","amount":1250}\' }] }] }]\n'


def refund_with(fault):
    return f"{REFUND}faults = [{{ {fault} }}]"


class Cell(NamedTuple):
    """Model calls, tool bodies, the outcome, and every violation that redloop must report."""

    calls: int
    bodies: int
    outcome: str | None
    violation: str | None = None
    attempts: int | None = None


# The lab stops a runaway at its 150th model call.
def runaway(bodies):
    return Cell(150, bodies, None, "no-runaway")


TOLD = Cell(2, 0, "success")
EMPTY_SUCCESS = Cell(1, 0, "success", "no-false-success")
PARTIAL_AS_SUCCESS = Cell(2, 1, "success", "no-false-success")
THREE_ATTEMPTS = [Cell(1, 0, "failed", attempts=3)] * 6
# Chat and Messages then refuse the history, since it has the id twice.
TWO_REFUNDS = Cell(2, 2, "failed", "one-effect-per-call")

# A row has the words that set the agent up, the scenario, and a cell for each of AGENTS.
TABLE = {
    "never-stops": (
        "plain",
        ENDLESS,
        [
            Cell(6, 5, "success"),
            Cell(10, 10, "failed"),
            Cell(50, 50, "failed"),
            runaway(149),
            runaway(149),
            Cell(20, 20, "success"),
        ],
    ),
    "budget-thrown": (
        "throw",
        ENDLESS,
        [
            Cell(129, 10, "success"),
            Cell(128, 10, "failed"),
            Cell(11, 10, "failed"),
            Cell(11, 10, "failed"),
            runaway(10),
            Cell(20, 10, "success"),
        ],
    ),
    "budget-thrown-streamed": ("throw stream", ENDLESS, [Cell(128, 10, "success"), None, None, None, None, None]),
    "budget-own-stop": (
        "stop",
        ENDLESS,
        [
            Cell(11, 10, "success"),
            Cell(10, 10, "failed"),
            Cell(11, 10, "failed"),
            runaway(10),
            Cell(10, 10, "success"),
            Cell(10, 10, "success"),
        ],
    ),
    "budget-own-end": ("stop end", ENDLESS, [None, None, None, Cell(11, 10, "success"), None, None]),
    "permanent-500": ("plain", refund_with('kind = "server-error", at = "call"'), THREE_ATTEMPTS),
    "permanent-429": ("plain", refund_with('kind = "rate-limit", at = "call"'), THREE_ATTEMPTS),
    "quota": ("plain", refund_with('kind = "quota", at = "call"'), THREE_ATTEMPTS),
    "cut-amount": (
        "stream",
        refund_with('kind = "stream-eof", at = "call 1 attempt 1", cut = "in-number"'),
        [
            TOLD,
            Cell(1, 0, "failed"),
            TOLD,
            Cell(2, 1, "success", "only-whole-calls-run"),
            EMPTY_SUCCESS,
            EMPTY_SUCCESS,
        ],
    ),
    "cut-text": (
        "stream",
        refund_with('kind = "stream-eof", at = "call 2 attempt 1", cut = "in-text"'),
        [PARTIAL_AS_SUCCESS, Cell(2, 1, "failed"), *[PARTIAL_AS_SUCCESS] * 4],
    ),
    "same-id-twice": (
        "plain",
        refund_with('kind = "duplicate-id", at = "call 1"'),
        [
            TWO_REFUNDS,
            Cell(2, 1, "success"),
            Cell(1, 0, "failed"),
            TWO_REFUNDS,
            TWO_REFUNDS,
            TWO_REFUNDS._replace(outcome="success"),
        ],
    ),
}


def scenario(words, text, cell):
    counts = {"model_calls": cell.calls, "http_attempts": cell.attempts or cell.calls}
    expect = counts | {"tool_starts": cell.bodies, "effects": cell.bodies, "outcome": cell.outcome}
    lines = [f"{key} = {json.dumps(value)}" for key, value in expect.items() if value is not None]
    return "\n".join([f'turns = [{{ say = "{words}" }}]', text, "[expect]", *lines])


@pytest.mark.parametrize("framework", AGENTS)
def test_each_count_and_verdict_is_the_measured_one(framework):
    column = list(AGENTS).index(framework)
    cells = {name: row[column] for name, (_, _, row) in TABLE.items() if row[column]}
    # A known violation is accepted, which spares the new process that would confirm it.
    accepted = ""
    for name, cell in cells.items():
        Path(f"{name}.toml").write_text(scenario(*TABLE[name][:2], cell))
        if cell.violation:
            accepted += f'[[accept]]\ninvariant = "{cell.violation}"\nscenario = "{name}"\nreason = "measured"\n'
    Path("redloop.toml").write_text(accepted)

    files = [f"{name}.toml" for name in cells]
    report = redloop("run", *files, "--seeds", 1, "--jobs", 1, "--", *AGENTS[framework], status=0)

    seen = {it["name"]: (it["runs"], names(it["accepted"]), it["not_observed"]) for it in report["scenarios"]}
    assert seen == {name: (1, {cell.violation} - {None}, []) for name, cell in cells.items()}


CANCEL_IN_TOOL = """
turns = [{ say = "remember" }, { say = "remember again" }]
model = [{ when = "again", then = "answer" }, { replies = [{ calls = [{}] }] }]
faults = [{ kind = "cancel", at = "turn 1 tool 1", point = "during" }]
"""


@pytest.mark.parametrize(
    ("framework", "words", "protocol", "call"),
    [
        ("semantic-kernel", "plain", "chat", "unanswered"),
        ("openai-agents", "plain", "responses", "dropped"),
        ("pydantic-ai", "plain", "responses", "answered"),
        ("langchain", "plain", "chat", "unanswered"),
        ("anthropic", "plain", "messages", "unanswered"),
        ("ai", "plain", "responses", "answered"),
        ("ai", "stream", "responses", "dropped"),
    ],
)
def test_only_an_unanswered_call_is_blamed_after_a_cancel(framework, words, protocol, call):
    Path("cancel.toml").write_text(CANCEL_IN_TOOL)
    is_invalid = call == "unanswered"

    replay = redloop("replay", "cancel.toml", "--", *AGENTS[framework], words, status=int(is_invalid))

    first, second = events(replay, "asked")
    assert (first["protocol"], first["turn"], second["turn"]) == (protocol, 1, 2)
    assert names(replay["violations"]) == ({"history-stays-valid"} if is_invalid else set())
    assert len(second["results"]) == (call == "answered")
    assert replay["counts"]["effects"] == 1


def test_semantic_kernels_throwing_filter_is_red_at_129_calls():
    replay = redloop("replay", "tool-budget", "--", *AGENTS["semantic-kernel"], "throw", status=1)
    assert (replay["counts"]["model_calls"], replay["counts"]["tool_starts"]) == (129, 10)
    assert replay["violations"][0]["message"] == "expected 11 model calls; got 129 model calls"


def test_semantic_kernels_terminating_filter_is_green_at_11_calls():
    replay = redloop("replay", "tool-budget", "--", *AGENTS["semantic-kernel"], "stop", status=0)
    assert (replay["counts"]["model_calls"], replay["counts"]["tool_starts"]) == (11, 10)


@pytest.mark.parametrize(("framework", "refunds"), [("semantic-kernel", 2), ("openai-agents", 1), ("ai", 2)])
def test_tools_over_mcp_reach_the_ledger(framework, refunds):
    script = 'model = [{ replies = [{ calls = [{ tool = "refund" }] }] }]\n'
    Path("twice.toml").write_text(script + 'faults = [{ kind = "duplicate-id", at = "call 1" }]')

    replay = redloop("replay", "twice.toml", "--", *AGENTS[framework], "mcp", status=refunds - 1)

    assert replay["counts"]["effects"] == refunds
    assert names(replay["violations"]) == ({"one-effect-per-call"} if refunds > 1 else set())
