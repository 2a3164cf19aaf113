from typing import Any

import redloop
import shop
from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallLimitMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

saver = InMemorySaver()


async def answer(turn: redloop.Turn) -> object:
    if turn.number == 1:
        saver.delete_thread("conversation")
    limits: list[Any] = []
    if "stop" in shop.words:
        ends = "end" in shop.words
        limits = [ToolCallLimitMiddleware(run_limit=shop.BUDGET, exit_behavior="end" if ends else "continue")]
    model = ChatOpenAI(model="gpt-5", streaming="stream" in shop.words)
    # Saving each step is slow in a long loop, and only a second turn needs it.
    checkpointer = saver if "remember" in shop.words else None
    agent = create_agent(model, [shop.refund], middleware=limits, checkpointer=checkpointer)
    state = await agent.ainvoke(
        {"messages": [{"role": "user", "content": turn.prompt}]}, {"configurable": {"thread_id": "conversation"}}
    )
    return state["messages"][-1].text


shop.serve(answer)
