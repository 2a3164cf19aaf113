"""The careful example raises no alarm, and each bug that is planted in a copy of it raises the right one."""

from pathlib import Path

import pytest
from lab import NODE_SCRIPTS, names, redloop

CAREFUL = NODE_SCRIPTS / "careful.js"
FINISH_CHECK = 'finish !== "stop" && finish !== "tool_calls"'

# Those that the wire can show. Two more need an agent with a budget of 6, and 50 seconds of real waiting.
INCIDENTS = [
    "cancel-starts-next-tool",
    "cancelled-stream-is-free",
    "cut-call-runs",
    "cut-stream-succeeds",
    "empty-block-stored",
    "error-inside-200",
    "fatal-error-becomes-chat",
    "interrupt-orphans-call",
    "limit-then-more-calls",
    "lost-reply-replayed",
    "overflow-retried",
    "quota-retried",
    "refusal-poisons-history",
    "repair-breaks-thinking",
    "stall-behind-pings",
]

# The scenario and the invariant that must catch it, then what to replace with what.
BUGS = {
    "takes-any-end-for-a-finish": ("any-cut-text", "no-false-success", {FINISH_CHECK: "false"}),
    "repairs-cut-arguments": (
        "any-output-limit",
        "only-whole-calls-run",
        {FINISH_CHECK: 'finish === "none"', "JSON.parse(text)": 'JSON.parse(text.replace(/(\\d)$/, "$1}"))'},
    ),
    "apologises-and-succeeds": (
        "any-server-error",
        "no-false-success",
        {"await ask(signal)": 'await ask(signal).catch(() => ({ text: "Sorry.", calls: [] }))'},
    ),
    "runs-a-repeated-id-twice": ("any-duplicate-id", "one-effect-per-call", {"[call.id, call]": "[call, call]"}),
    "takes-a-new-key-for-each-retry": ("any-lost-reply", "one-effect-per-call", {"{ key,": "{ key: randomUUID(),"}),
    "starts-the-turn-again-after-an-error": (
        "any-error-after-effect",
        "one-effect-per-call",
        {"await ask(signal)": "await ask(signal).catch(() => messages.splice(1) && ask(signal))"},
    ),
    "has-no-step-limit": ("any-never-stops", "no-runaway", {"step <= MOST_STEPS": "true"}),
    "retries-every-error": ("any-bad-request", "permanent-errors-are-not-retried", {"!mayPass || ": ""}),
    "retries-in-two-layers": ("any-server-error", "no-retry-storm", {"maxRetries: 0": "maxRetries: 3"}),
    "cannot-read-a-date-in-retry-after": (
        "any-retry-after",
        "retry-after-is-respected",
        {", Date.parse(after) - Date.now()": ""},
    ),
    "has-no-stall-timer": ("any-stall-with-pings", "stalls-time-out", {"stall.abort()": "{}"}),
    "has-no-tool-timeout": ("any-tool-hangs", "stalls-time-out", {", timeoutMs: PATIENCE_MS": ""}),
    "retries-after-a-cancel": (
        "any-cancel-in-retry",
        "cancellation-is-final",
        {"sleep(wait, null, { signal })": "sleep(wait)", "[signal, stall.signal]": "[stall.signal]"},
    ),
    "leaves-calls-unanswered-on-a-cancel": (
        "any-cancel-in-tool",
        "history-stays-valid",
        {"const result = await": "signal.throwIfAborted(); const result = await"},
    ),
    "splits-a-surrogate-pair": ("any-tool-faults", "history-stays-valid", {".toWellFormed()": ""}),
    "chats-about-a-fatal-error": ("fatal-error-becomes-chat", "meets-expectations", {"if (error.fatal)": "if (false)"}),
    "takes-a-cut-stream-for-an-answer": ("cut-stream-succeeds", "no-false-success", {FINISH_CHECK: "false"}),
    "sends-a-lost-call-anew": ("lost-reply-replayed", "one-effect-per-call", {"{ key,": "{ key: randomUUID(),"}),
    "answers-only-the-first-call": (
        "any-parallel-calls",
        "history-stays-valid",
        {"const call of calls)": "const call of calls.slice(0, 1))"},
    ),
}


def test_the_careful_agent_passes_1000_seeds_of_the_whole_suite():
    report = redloop("run", "--seeds", 1000, "--jobs", 4, "--", "node", CAREFUL, status=0)
    assert max(scenario["runs"] for scenario in report["scenarios"]) == 1000
    assert [it["name"] for it in report["scenarios"] if it["advice"] or it["not_observed"]] == []


def test_the_careful_agent_passes_the_incidents():
    report = redloop("run", *INCIDENTS, "--jobs", 4, "--stall", "6s", "--", "node", CAREFUL, status=0)
    assert [(it["name"], it["runs"], it["not_observed"]) for it in report["scenarios"]] == [
        (name, 2, []) for name in INCIDENTS
    ]


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_found_within_20_seeds(bug):
    scenario, invariant, edits = BUGS[bug]
    source = CAREFUL.read_text()
    for old, new in edits.items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    Path("buggy.mjs").write_text(source)
    Path("node_modules").symlink_to(NODE_SCRIPTS / "node_modules")

    # The stall limit is just above the agent's own patience.
    report = redloop("run", scenario, "--seeds", 20, "--jobs", 1, "--stall", "6s", "--", "node", "buggy.mjs", status=1)

    failures = report["scenarios"][0]["failures"]
    assert invariant in names([failure for failure in failures if not failure["flaky"]])
