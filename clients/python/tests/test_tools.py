import asyncio
import dataclasses
import datetime
import enum
import inspect

import pytest
import redloop
from redloop._arguments import named


def fault(kind):
    return f'faults = [{{ kind = "{kind}", at = "tool 1" }}]'


def expect(starts, effects):
    return f"expect = {{ tool_starts = {starts}, effects = {effects} }}"


@pytest.fixture(params=["sync", "async"])
def wrap(request):
    """Wraps a function as a tool of either kind, which the test can call plainly."""

    def as_async(body, **options):
        async def refund(*args):
            return body(*args)

        wrapped = redloop.tool(refund, **options)
        return lambda *args: asyncio.run(wrapped(*args))

    return redloop.tool if request.param == "sync" else as_async


@pytest.fixture(params=["sync", "async"])
def call_tool(request):
    if request.param == "sync":
        return redloop.call_tool
    return lambda *args, **options: asyncio.run(redloop.acall_tool(*args, **options))


def test_a_tool_keeps_what_frameworks_read():
    async def refund(order: str, amount: int = 1) -> str:
        """Refund an amount."""

    wrapped = redloop.tool(name="other")(refund)
    assert (wrapped.__name__, wrapped.__doc__) == ("refund", "Refund an amount.")
    assert inspect.signature(wrapped) == inspect.signature(refund)
    assert inspect.iscoroutinefunction(wrapped)


def test_outside_the_lab_a_tool_is_only_its_body(wrap):
    assert wrap(lambda amount: amount + 1)(1) == 2


def test_a_tool_gives_its_own_result_and_has_one_effect(wrap, redloop_lab, scenario):
    result = object()
    with redloop_lab.serve(scenario(expect(1, 1))):
        assert wrap(lambda amount: result)(1) is result


@pytest.mark.parametrize(
    ("kind", "error", "effects"),
    [
        ("fail-before-effect", redloop.NoEffect, 0),
        ("fatal-failure", redloop.NoEffect, 0),
        ("fail-after-effect", redloop.UnknownEffect, 1),
        ("lose-reply", redloop.UnknownEffect, 1),
        ("tool-hangs", redloop.UnknownEffect, 0),
    ],
)
def test_the_ledger_agrees_with_the_body_under_a_fault(wrap, redloop_lab, scenario, kind, error, effects):
    refunds = []
    with redloop_lab.serve(scenario(fault(kind), expect(1, effects))), pytest.raises(error) as raised:
        wrap(lambda amount: refunds.append(amount), timeout=0.5 if kind == "tool-hangs" else None)(1)
    assert (len(refunds), raised.value.fatal) == (effects, kind == "fatal-failure")


def test_a_fault_can_replace_the_result(wrap, redloop_lab, scenario):
    with redloop_lab.serve(scenario(fault("non-bmp-output"))):
        assert wrap(lambda amount: "done")(1).count("🙂") == 20_000


def test_a_body_that_raises_has_no_effect(wrap, redloop_lab, scenario):
    with redloop_lab.serve(scenario(expect(1, 0))), pytest.raises(ZeroDivisionError):
        wrap(lambda amount: 1 / amount)(0)


def test_a_lost_reply_is_retried_safely_under_its_key(call_tool, redloop_lab, scenario):
    with redloop_lab.serve(scenario(fault("lose-reply"), expect(2, 1))):
        with pytest.raises(redloop.UnknownEffect):
            call_tool("refund", {"amount": 1}, key="first")
        assert call_tool("refund", {"amount": 1}, key="first")["status"] == "ok"


def test_a_key_cannot_add_a_header(monkeypatch):
    monkeypatch.setenv("REDLOOP_URL", "http://127.0.0.1:0")
    with pytest.raises(ValueError, match="printable"):
        redloop.call_tool("refund", {}, key="a\r\nHost: b")


def test_the_fixture_fails_the_test_with_the_report(redloop_lab, scenario):
    with pytest.raises(pytest.fail.Exception, match="effects = 1"), redloop_lab.serve(scenario(expect(2, 1))):
        redloop.call_tool("refund", {})
        redloop.call_tool("refund", {})
    with pytest.raises(pytest.fail.Exception, match="no built-in scenario"), redloop_lab.serve("absent"):
        pass


def test_only_what_a_model_can_send_is_reported():
    @dataclasses.dataclass
    class RunContext:
        secret: str

    @dataclasses.dataclass
    class Line:
        day: datetime.date
        speed: enum.Enum

    def ship(self, context, lines, *, database, **others): ...

    line = Line(datetime.date(2027, 1, 2), enum.Enum("Speed", {"FAST": "fast"}).FAST)
    arguments = named(
        inspect.signature(ship), ("self", RunContext("key"), [line]), {"database": object(), "note": None}
    )
    assert arguments == {"lines": [{"day": "2027-01-02", "speed": "fast"}], "note": None}
