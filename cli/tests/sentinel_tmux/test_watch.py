"""`redloop sentinel watch` on real tmux, with an agent that wedges against `redloop serve`."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REDLOOP = str(Path(os.environ["REDLOOP_BIN"]).resolve())
AGENT = str(Path(__file__).with_name("agent.py").resolve())
TOKEN = "a-token-for-this-test"
# One name starts with the other, which tmux would match by default.
NAME, NEIGHBOUR = "ada", "ada-2"


class Watch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a #W;")))
        self.url = self.start("serve", "--port", "0", stdout=subprocess.PIPE).stdout.readline().strip()
        self.tmux_command = ["tmux", "-f", "/dev/null", "-S", str(self.folder / "tmux.sock")]
        self.addCleanup(subprocess.run, [*self.tmux_command, "kill-server"], capture_output=True)
        for name in (NAME, NEIGHBOUR):
            self.tmux("new-session", "-d", "-s", name, "--", *self.agent(name))
            self.until(lambda name=name: "❯" in self.tmux("capture-pane", "-p", "-t", f"={name}:"))

    def start(self, *arguments, **options):
        process = self.enterContext(subprocess.Popen([REDLOOP, *arguments], text=True, **options))
        self.addCleanup(process.terminate)
        return process

    def agent(self, name):
        return [sys.executable, "-X", "utf8", AGENT, self.url, name]

    def tmux(self, *arguments):
        return subprocess.check_output([*self.tmux_command, "-u", *arguments], cwd=self.folder, encoding="utf-8")

    def watch(self, settings="", fresh=None):
        config = f'{settings}\nscan_every = "200ms"\nconfirm_window = "1s"\ntmux = {json.dumps(self.tmux_command)}\n'
        config += 'escalate = ["sh", "-c", "cat >> escalations"]\n'
        config += '[api]\nlisten = "127.0.0.1:0"\ntoken_file = "token"\n'
        for name in (NAME, NEIGHBOUR):
            config += f"[sessions.{name}]\nfresh = {json.dumps(fresh or self.agent(name))}\n"
            config += f"resume = {json.dumps([*self.agent(name), '{conversation}'])}\n"
            config += f'conversation_file = "{name}.id"\n'
        (self.folder / "sentinel.toml").write_text(config)
        (self.folder / "token").write_text(TOKEN)
        arguments = ["sentinel", "watch", str(self.folder / "sentinel.toml")]
        # A service manager gives it no locale.
        environment = {"PATH": os.environ["PATH"]}
        watch = self.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment)
        self.address = watch.stderr.readline().strip().removeprefix("listening on http://")
        return watch

    def refresh(self, token=TOKEN, **body):
        connection = http.client.HTTPConnection(self.address, timeout=20)
        self.addCleanup(connection.close)
        body = json.dumps({"sessionName": NAME, **body})
        connection.request("POST", "/sessions/refresh", body, {"Authorization": f"Bearer {token}"})
        status = connection.getresponse().status
        connection.close()
        return status

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"gave up waiting; events: {self.events()}")
            time.sleep(0.05)

    def lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def events(self, name=NAME):
        return [line["event"] for line in self.lines("logs/sentinel-events.jsonl") if line["session"] == name]

    def say(self, text, name=NAME):
        before = len(self.lines(f"{name}.turns"))
        self.tmux("send-keys", "-t", f"={name}:", text, "Enter")
        self.until(lambda: len(self.lines(f"{name}.turns")) > before)
        return self.lines(f"{name}.turns")[-1]

    def pid(self, name):
        return self.tmux("list-panes", "-t", f"={name}:", "-F", "#{pane_pid}")

    def wedge(self):
        self.assertEqual(self.say("start the build")["status"], 200)
        return self.fail_thrice()

    def fail_thrice(self):
        turns = [self.say(text) for text in ("any news?", "hello?", "still there?")]
        self.assertEqual([turn["status"] for turn in turns], [400] * 3)
        return turns[-1]["conversation"]

    def test_a_wedge_is_respawned_fresh_and_its_neighbour_is_untouched(self):
        self.watch('recovery = "live"')
        neighbour = (self.pid(NEIGHBOUR), self.say("hello", NEIGHBOUR)["conversation"])
        wedged = self.wedge()
        self.until(lambda: "respawned" in self.events())

        turn = self.say("hello again")
        self.assertEqual(turn["status"], 200)
        self.assertNotEqual(turn["conversation"], wedged)
        self.assertEqual(self.events(), ["suspected", "confirmed", "respawning", "respawned"])
        log = self.lines("logs/sentinel-events.jsonl")
        self.assertEqual({line["kind"] for line in log}, {"repeated-failure"})
        self.assertEqual(log[2]["dropped"], ["any news?", "hello?", "still there?"])
        self.assertEqual((self.pid(NEIGHBOUR), self.say("and you?", NEIGHBOUR)["conversation"]), neighbour)

    def test_a_refresh_without_fresh_resumes_and_wedges_again(self):
        self.watch()
        pid, wedged = self.pid(NAME), self.wedge()
        self.until(lambda: self.lines("escalations"))
        self.assertEqual(self.pid(NAME), pid)

        self.assertEqual(self.refresh(), 202)
        self.until(lambda: "respawned" in self.events())
        self.assertNotEqual(self.pid(NAME), pid)
        self.assertEqual(self.fail_thrice(), wedged)
        self.until(lambda: len(self.lines("escalations")) == 2)

        prompt = "-n $(touch ran) `touch ran` #(touch ran) C-c Enter 'é' ;"
        self.assertEqual(self.refresh(fresh=True, followUpPrompt=prompt), 202)
        self.until(lambda: self.lines("ada.turns")[-1]["status"] == 200)
        self.assertEqual(self.lines("ada.turns")[-1]["text"], prompt)
        self.assertFalse((self.folder / "ran").exists())

    def test_the_route_gives_each_status_and_its_guard_outlasts_a_restart(self):
        watch = self.watch()
        # The server exits with its last session, and each respawn must bring it back.
        self.tmux("kill-session", "-t", f"={NEIGHBOUR}")
        self.assertEqual(self.refresh(token="wrong"), 401)
        self.assertEqual(self.refresh(fresh="yes"), 400)
        self.assertEqual(self.refresh(sessionName="nobody"), 404)
        self.assertEqual(self.refresh(reason="x" * 10_000_000), 413)
        with ThreadPoolExecutor(100) as callers:
            self.assertEqual(Counter(callers.map(lambda _: self.refresh(), range(100))), {202: 1, 409: 99})
        self.until(lambda: "respawned" in self.events())
        self.assertEqual(self.events(), ["refresh-requested", "respawning", "respawned"])

        for done in range(1, 5):
            self.until(lambda done=done: self.events().count("respawned") == done)
            self.assertEqual(self.refresh(), 202)
        watch.terminate()
        self.assertEqual(watch.wait(), 0)
        self.assertEqual(self.events().count("respawned"), 5)
        self.watch()
        self.assertEqual(self.refresh(), 429)

    def test_a_reaped_session_is_resumed_after_a_restart(self):
        conversation = self.say("hello")["conversation"]
        watch = self.watch('recovery = "live"\nreap_idle_after = "1s"')
        self.until(lambda: self.events() == ["reaping"])
        watch.terminate()
        watch.wait()
        (self.folder / "ada.id").unlink()

        self.watch()
        self.assertEqual(self.refresh(), 202)
        self.until(lambda: "respawned" in self.events())
        self.assertEqual(self.say("hello again")["conversation"], conversation)

    def test_a_failed_respawn_escalates_and_one_word_is_no_shell_command(self):
        self.watch('recovery = "live"', fresh=["touch ran; sleep 60"])
        self.wedge()
        self.until(lambda: self.lines("escalations"))
        self.assertEqual(self.lines("escalations")[0]["cause"], "the respawn failed: the agent exited at once")
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(self.say("hello", NEIGHBOUR)["status"], 200)
