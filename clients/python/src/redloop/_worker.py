"""The warm worker: one process, and so one import, for many runs."""

import asyncio
import inspect
import os
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ._http import apost, post


@dataclass(frozen=True)
class Turn:
    """A message from the user."""

    prompt: str
    number: int = 1
    """1 begins a new conversation, and a later one continues it."""


def worker(answer: Callable[[Turn], object], *, prompt: str = "") -> None:
    """Serves turns until the lab ends the process. `answer` returns to claim success, and raises to fail.

    A cancel is a `KeyboardInterrupt` in `answer`, or a `CancelledError` if it is async.
    Outside `redloop run`, this answers `prompt` once and prints the answer.
    """
    if inspect.iscoroutinefunction(answer):
        return asyncio.run(aworker(answer, prompt=prompt))
    if not _has_host():
        return print(answer(Turn(prompt)))
    report = None
    while True:
        job = post("/worker/next", report)
        try:
            try:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                report = _success(answer(Turn(job["prompt"], job["turn"])))
            finally:
                # A cancel may come just too late for its turn. Unlike SIG_IGN, this is not passed on to children.
                signal.signal(signal.SIGINT, lambda *_: None)
        except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001
            report = _failure(error)


async def aworker(answer: Callable[[Turn], Awaitable[object]], *, prompt: str = "") -> None:
    """`worker`, for a loop that is already running, such as inside an MCP client's `async with`."""
    if not _has_host():
        return print(await answer(Turn(prompt)))
    loop, report = asyncio.get_running_loop(), None
    turn: asyncio.Future[object] = loop.create_future()

    def cancel(*_: object) -> None:
        # At once, as `asyncio.run` does it. Through the loop, a late cancel could reach the next turn.
        turn.cancel()
        loop.call_soon_threadsafe(lambda: None)

    signal.signal(signal.SIGINT, cancel)
    while True:
        job = await apost("/worker/next", report)
        turn = asyncio.ensure_future(answer(Turn(job["prompt"], job["turn"])))
        await asyncio.wait([turn])
        try:
            report = _success(turn.result())
        except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001
            report = _failure(error)


def _has_host() -> bool:
    """`redloop serve` gives a URL too, but sends no messages."""
    return "REDLOOP_TURN" in os.environ


def _success(answer: object) -> dict[str, object]:
    return {"ok": True, "text": "" if answer is None else str(answer)}


def _failure(error: BaseException) -> dict[str, object]:
    return {"ok": False, "text": f"{type(error).__name__}: {error}".removesuffix(": ")}
