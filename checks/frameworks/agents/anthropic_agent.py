from typing import Any

import redloop
import shop
from anthropic import AsyncAnthropic, beta_async_tool, omit

client = AsyncAnthropic()
refund = beta_async_tool(shop.refund)
history: list[Any] = []


async def answer(turn: redloop.Turn) -> str:
    if turn.number == 1:
        history.clear()
    history.append({"role": "user", "content": turn.prompt})
    streams: Any = "stream" in shop.words
    runner = client.beta.messages.tool_runner(
        model="claude-sonnet-4-5",
        max_tokens=1024,
        messages=history,
        tools=[refund],
        stream=streams,
        max_iterations=shop.BUDGET if "stop" in shop.words else omit,
    )

    def remember(params: Any) -> Any:
        history[:] = params["messages"]
        return params

    try:
        reply = await runner.until_done()
    finally:
        if "remember" in shop.words:
            runner.set_messages_params(remember)
    return "".join(block.text for block in reply.content if block.type == "text")


shop.serve(answer)
