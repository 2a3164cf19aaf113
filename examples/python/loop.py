"""The usual first agent loop, on the bare OpenAI SDK. Try `redloop run -- python loop.py`."""

import json
from typing import Any

from openai import OpenAI

FIELDS = {"order": {"type": "string"}, "amount": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
TOOLS: Any = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]


def refund(order: str, amount: int) -> str:
    return f"Refunded {amount} cents."


client = OpenAI()
messages: Any = [{"role": "user", "content": "Refund my last order."}]
while True:
    reply: Any = client.chat.completions.create(model="gpt-5", messages=messages, tools=TOOLS).choices[0].message
    messages.append(reply)
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        result = refund(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
print(reply.content)
