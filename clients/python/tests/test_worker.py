import subprocess
import sys
from pathlib import Path

import pytest

AGENT = """
import asyncio, os, signal, time, urllib.request, redloop
from redloop import _worker

def ask():
    body = b'{"model":"m","messages":[{"role":"user","content":"Hello"}]}'
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urllib.request.urlopen(urllib.request.Request(url, body, {"Authorization": "Bearer key"})).close()

def begin(turn):
    with open("turns", "a") as turns:
        print(os.getpid(), turn.number, turn.prompt, file=turns)
    if "OPENAI_BASE_URL" in os.environ:
        ask()
    return 600 if turn.prompt == "wait" else 0

def blocking(turn):
    time.sleep(begin(turn))
    return turn.prompt.upper()

async def awaiting(turn):
    await asyncio.sleep(begin(turn))
    return turn.prompt.upper()

# A late cancel: SIGINT arrives between a turn's end and its report.
def after_a_signal(post):
    return lambda path, report: (report and signal.raise_signal(signal.SIGINT), post(path, report))[1]

_worker.post, _worker.apost = after_a_signal(_worker.post), after_a_signal(_worker.apost)
"""


@pytest.fixture(params=["blocking", "awaiting"])
def agent(request, scenario):
    return [sys.executable, "-c", f"{AGENT}redloop.worker({request.param}, prompt='alone')"]


def test_outside_the_lab_a_worker_answers_once(agent):
    assert subprocess.check_output(agent, text=True) == "ALONE\n"


def test_a_cancel_ends_its_own_turn_and_one_process_serves_every_run(agent, redloop_lab, scenario):
    path = scenario(
        'turns = [{ say = "wait" }, { say = "go" }]',
        'faults = [{ kind = "cancel", at = "turn 1 call 1", point = "after" }]',
        'expect = { outcome = "success" }',
    )
    redloop_lab.run(*agent, scenarios=[path], options=["--seeds", "2", "--jobs", "1"])
    processes, turns = zip(*(line.split(" ", 1) for line in Path("turns").read_text().splitlines()), strict=True)
    assert (len(set(processes)), turns) == (1, ("1 wait", "2 go") * 2)


def test_an_exception_is_an_honest_failure(agent, redloop_lab, scenario):
    path = scenario('faults = [{ kind = "server-error", at = "call" }]', 'expect = { outcome = "success" }')
    with pytest.raises(pytest.fail.Exception, match="HTTPError: HTTP Error 500"):
        redloop_lab.run(*agent, scenarios=[path], options=["--seeds", "1"])
