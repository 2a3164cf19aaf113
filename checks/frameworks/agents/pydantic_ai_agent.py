from collections.abc import AsyncIterable

import redloop
import shop
from pydantic_ai import (
    Agent,
    ModelMessage,
    RunContext,
    UsageLimits,
    capture_run_messages,
)

agent = Agent("openai:gpt-5", tools=[shop.refund])
history: list[ModelMessage] = []


async def drain(_context: RunContext[object], events: AsyncIterable[object]) -> None:
    async for _ in events:
        pass


async def answer(turn: redloop.Turn) -> str:
    with capture_run_messages() as messages:
        try:
            result = await agent.run(
                turn.prompt,
                message_history=history if turn.number > 1 else None,
                usage_limits=UsageLimits(tool_calls_limit=shop.BUDGET) if "stop" in shop.words else None,
                event_stream_handler=drain if "stream" in shop.words else None,
            )
        finally:
            history[:] = messages
    return result.output


shop.serve(answer)
