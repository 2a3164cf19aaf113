"""Runs in an environment that has only the wheel and pytest, and is not on PATH."""

import sys


def test_the_fixture_finds_the_wheels_binary_and_the_helper_reaches_its_ledger(redloop_lab, tmp_path):
    scenario = tmp_path / "notifies.toml"
    scenario.write_text("expect = { model_calls = 1, effects = 1 }")
    report = redloop_lab.run(sys.executable, "agent.py", scenarios=[scenario])
    assert "green" in report and "not observed" not in report
