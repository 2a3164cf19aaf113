"""A full disk, a closed stdout, a taken port, and output with and without a terminal."""

import os
import pty
import socket

import pytest

REPORTS = [
    ["list"],
    ["run", "tool-budget", "--seeds", "2"],
    ["replay", "tool-budget"],
    ["sentinel", "classify", "/dev/null"],
    ["evals", "list"],
    ["completions", "bash"],
]


def test_a_case_that_does_not_fit_on_the_disk_is_not_left_half_written(run, tmp_path):
    (tmp_path / "fails.toml").write_text("expect.model_calls = 99")
    status, errors = run("run", "fails.toml", "--seeds", "1", file_bytes=40)
    assert (status, "broke meets-expectations" in errors, "cannot be written" in errors) == (3, True, True), errors
    assert list((tmp_path / "redloop-out").iterdir()) == []


def test_a_page_that_does_not_fit_on_the_disk_is_not_left_half_written(run, tmp_path):
    status, errors = run("replay", "tool-budget", "--html", "page.html", file_bytes=40)
    assert (status, "page.html" in errors, list(tmp_path.iterdir())) == (3, True, []), errors


@pytest.mark.parametrize("words", REPORTS, ids=" ".join)
def test_a_report_that_does_not_fit_on_the_disk_is_the_labs_failure(run, words):
    with open("/dev/full", "w") as full:
        status, errors = run(*words, stdout=full)
    assert (status, errors) == (3, "error: cannot write the report: No space left on device (os error 28)\n")


@pytest.mark.parametrize("words", REPORTS, ids=" ".join)
def test_a_reader_that_has_gone_changes_nothing(run, words):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert run(*words, stdout=closed) == (0, "")


def test_a_taken_port_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, errors = run("serve", "--port", str(port))
    assert (status, f"cannot listen on 127.0.0.1:{port}" in errors) == (3, True), errors


def on_a_terminal(start, *words, **variables):
    screen, terminal = pty.openpty()
    start(*words, stdout=terminal, stderr=terminal, env={"TERM": "xterm"} | variables)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as output, pytest.raises(OSError):
        while more := output.read(4096):
            shown += more
    return shown


def test_no_color_takes_the_styles_out(start):
    assert b"\x1b[1m" in on_a_terminal(start, "--help")
    assert b"\x1b" not in on_a_terminal(start, "--help", NO_COLOR="1")


def test_progress_is_drawn_only_on_a_terminal(start, run):
    words = ["run", "tool-budget", "--for", "500ms"]
    assert b"\x1b[2K" in on_a_terminal(start, *words)
    assert run(*words) == (0, "")


@pytest.mark.parametrize(
    "command", ["", "run", "replay", "list", "serve", "import", "mutate", "sentinel", "evals", "completions"]
)
def test_help_has_examples(start, command):
    assert "\nExample" in start(*command.split(), "--help").communicate()[0]
