import contextlib

import redloop
import shop
from agents import Agent, Runner, SQLiteSession, function_tool
from agents.mcp import MCPServerStreamableHttp

session = SQLiteSession("conversation")
refund = function_tool(shop.refund)


async def answer(turn: redloop.Turn) -> object:
    if turn.number == 1:
        await session.clear_session()
    # Its default limit is 10, which is also its own way to stop.
    limit = 128 if "throw" in shop.words else 10
    async with contextlib.AsyncExitStack() as stack:
        agent: Agent[None] = Agent("shop", model="gpt-5")
        if "mcp" in shop.words:
            agent.mcp_servers = [await stack.enter_async_context(MCPServerStreamableHttp({"url": shop.MCP_URL}))]
        else:
            agent.tools = [refund]
        if "stream" not in shop.words:
            return (await Runner.run(agent, turn.prompt, session=session, max_turns=limit)).final_output
        result = Runner.run_streamed(agent, turn.prompt, session=session, max_turns=limit)
        async for _ in result.stream_events():
            pass
        return result.final_output


shop.serve(answer)
