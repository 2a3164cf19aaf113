"""A file that is past a limit is bad input."""

import base64
import gzip
import json

import pytest

DEEP = "[" * 100_000 + "]" * 100_000
REQUEST = {"url": "/v1/chat/completions", "body": {"model": "any", "messages": [{"role": "user", "content": "Hi"}]}}


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        (["run"], "16 MiB"),
        (["run", "--accept"], "16 MiB"),
        (["run", "--merge"], "16 MiB"),
        (["import"], "256 MiB"),
        (["sentinel", "classify"], "128 MiB"),
        (["mutate", "--merge"], "64 MiB"),
    ],
)
def test_an_endless_file_is_refused(run, command, limit):
    status, errors = run(*command, "/dev/zero")
    assert (status, "/dev/zero" in errors, limit in errors) == (2, True, True), errors


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("run", f"[[tools]]\nname = 'deep'\nresult = {DEEP}", "recurs"),
        ("run", "[[turns]]\nsay = 'Hi'\n" * 10_001, "10000"),
        ("import", f'{{"request": {DEEP}}}', "recursion limit"),
        ("import", f"interactions:\n- request: {DEEP}", "line 2"),
    ],
    ids=["nested scenario", "many turns", "nested JSON", "nested YAML"],
)
def test_a_file_with_too_much_in_it_is_refused(run, tmp_path, command, text, cause):
    (tmp_path / "input").write_text(text)
    status, errors = run(command, "input")
    assert (status, "input" in errors, cause in errors, len(errors) < 2000) == (2, True, True, True), errors[:2000]


def test_a_body_that_unpacks_past_the_limit_is_refused(run, tmp_path):
    body = base64.b64encode(gzip.compress(b" " * (257 << 20), compresslevel=1)).decode()
    (tmp_path / "input").write_text(json.dumps({"request": REQUEST, "response": {"status": 200, "body": body}}))
    status, errors = run("import", "input")
    assert (status, "entry 1" in errors, "256 MiB" in errors) == (2, True, True), errors
