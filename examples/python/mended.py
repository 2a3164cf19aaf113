"""agent.py with its findings mended, its tool observed, and one import for many runs.

Try `redloop run --seeds 100 -- python mended.py`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import redloop
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.messages import AIMessage
from langchain_openai import ChatOpenAI

PATIENCE_SECONDS = 8


@redloop.tool(timeout=PATIENCE_SECONDS)
async def refund(order: str, amount: int) -> str:
    """Refund an amount, in cents."""
    return f"Refunded {amount} cents."


@wrap_model_call
async def whole_replies(
    request: ModelRequest, ask: Callable[[ModelRequest], Awaitable[ModelResponse[Any]]]
) -> AIMessage:
    reply = (await asyncio.wait_for(ask(request), PATIENCE_SECONDS)).result[-1]
    assert isinstance(reply, AIMessage)
    if reply.response_metadata.get("finish_reason") not in {"stop", "tool_calls"}:
        raise RuntimeError("the reply was cut")
    reply.tool_calls = list({call["id"]: call for call in reply.tool_calls}.values())
    return reply


# In a stream, LangChain completes broken JSON by itself, even when the reply has its finish reason.
agent = create_agent(ChatOpenAI(model="gpt-5", disable_streaming=True), [refund], middleware=[whole_replies])


async def answer(turn: redloop.Turn) -> str:
    state = await agent.ainvoke({"messages": [{"role": "user", "content": turn.prompt}]}, {"recursion_limit": 20})
    return str(state["messages"][-1].text)


redloop.worker(answer, prompt="Refund my last order.")
