"""The harness, through `redloop evals run`, against a provider whose one event never ends."""

import contextlib
import http.server
import threading

CASE = 'version = 1\nprompt = "Hi"\nreviewed_by = "this test"\ncheck = { tier = "contains", text = "Hello" }\n'


class Flood(http.server.BaseHTTPRequestHandler):
    attempts = 0

    def do_POST(self):
        Flood.attempts += 1
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\ndata: ")
        with contextlib.suppress(OSError):
            while True:
                self.wfile.write(b"x" * (1 << 20))


def test_an_endless_event_fails_its_attempt(start, tmp_path):
    (tmp_path / "evals").mkdir()
    (tmp_path / "evals/greets.toml").write_text(CASE)
    with http.server.HTTPServer(("127.0.0.1", 0), Flood) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        gate = start("evals", "run", "--model", "any", "--url", f"http://127.0.0.1:{provider.server_port}")
        report = gate.communicate(timeout=60)[0]
        provider.shutdown()
    assert (gate.returncode, Flood.attempts, "length limit exceeded" in report) == (1, 3, True), report
