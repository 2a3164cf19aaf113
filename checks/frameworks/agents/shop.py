"""What the Python agents share: one tool, and the words that choose how a framework is set up.

The words come from the command line and from the prompt, so that one warm process can serve every setup:
`stream`, `throw` (the tool raises after its budget), `stop` (the framework's own limit), and `mcp`.
"""

import functools
import os
import sys
from collections.abc import Awaitable, Callable

import redloop

BUDGET = 10
MCP_URL = f"{os.environ['REDLOOP_URL']}/mcp"

words: set[str] = set()
spent = 0


def spend() -> None:
    global spent
    spent += 1
    if "throw" in words and spent > BUDGET:
        raise RuntimeError("the tool budget is used up")


@redloop.tool(name="refund")
async def unlimited_refund(order: str, amount: int) -> str:
    """Refund an amount, in cents."""
    return f"Refunded {amount} cents."


@functools.wraps(unlimited_refund)
async def refund(order: str, amount: int) -> str:
    spend()
    return await unlimited_refund(order, amount)


refund.__name__ = "refund"


def serve(answer: Callable[[redloop.Turn], Awaitable[object]]) -> None:
    async def take_turn(turn: redloop.Turn) -> object:
        global words, spent
        words, spent = {*sys.argv[1:], *turn.prompt.split()}, 0
        return await answer(turn)

    redloop.worker(take_turn)
