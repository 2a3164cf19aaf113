"""An ordinary LangChain agent, which knows nothing of redloop. Try `redloop run -- python agent.py`."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def refund(order: str, amount: int) -> str:
    """Refund an amount, in cents."""
    return f"Refunded {amount} cents."


agent = create_agent(ChatOpenAI(model="gpt-5", streaming=True), [refund])
print(agent.invoke({"messages": [{"role": "user", "content": "Refund my last order."}]})["messages"][-1].text)
