"""`replay --html`, in headless Chromium."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- 🙂'


@pytest.fixture
def page() -> Iterator[Page]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the path"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        trouble: list[object] = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: None if request.url.startswith("file:") else trouble.append(request))
        yield page
        assert trouble == []


def replay(page: Page, folder: Path, scenario: str) -> list[dict[str, object]]:
    """Opens the scenario's page, and returns its events."""
    (folder / "shown.toml").write_text(scenario)
    command = [os.environ["REDLOOP_BIN"], "replay", "shown.toml", "--html", "shown.html", "--format", "json"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert ran.stderr == ""
    page.goto((folder / "shown.html").as_uri())
    return list(json.loads(ran.stdout)["events"])


def test_the_fault_the_violation_and_the_ledger_are_shown_and_text_stays_text(page: Page, tmp_path: Path) -> None:
    scenario = f"""
        expect.effects = 2
        turns = [{{ say = '{HOSTILE}' }}]
        tools = [{{ name = "refund", result = '{HOSTILE}' }}]
        faults = [{{ kind = "lose-reply", at = "tool 1" }}]
        [[model]]
        replies = [{{ calls = [{{ arguments = {{ order = '{HOSTILE}', amount = 5 }} }}] }}, {{ text = '{HOSTILE}' }}]
    """
    events = replay(page, tmp_path, scenario)
    assert page.title() == "fail: shown, seed 0"
    expect(page.locator("#lanes span")).to_have_text(
        ["time", "host", "agent", "provider", "tools", "store", "sentinel"]
    )
    expect(page.locator(".event")).to_have_count(len(events))
    expect(page.locator(".fault")).to_have_text("FAULT lose-reply at turn 1 tool 1")
    expect(page.locator(".violation")).to_contain_text(HOSTILE)
    expect(page.locator("#ledger button")).to_have_count(1)

    page.get_by_text("sends call 2").click()
    last_request = [event for event in events if event["event"] == "asked"][-1]
    assert json.loads(page.locator("#detail pre").last.inner_text()) == json.loads(str(last_request["body"]))
    expect(page.locator("img")).to_have_count(0)


def test_ten_thousand_events_are_folded_and_all_there(page: Page, tmp_path: Path) -> None:
    scenario = """
        turns = [{ say = "Go on.", times = 54 }]
        agent.tool_budget = 60
        model = [{ then = "always-call", calls_per_reply = 30, takes = "1s" }]
        tools = [{ name = "refund", takes = "1s" }]
    """
    events = replay(page, tmp_path, scenario)
    assert len(events) >= 10_000
    print(
        len(events), "events loaded in", page.evaluate("performance.getEntriesByType('navigation')[0].duration"), "ms"
    )
    assert page.locator(".event").count() < len(events) / 2
    page.evaluate("document.querySelectorAll('.fold').forEach((fold) => fold.click())")
    expect(page.locator(".event")).to_have_count(len(events))
