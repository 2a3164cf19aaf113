"""A refund agent with one bug, for docs/tutorial.md. It needs only the standard library."""

import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen

ORDER_AND_AMOUNT = {
    "type": "object",
    "properties": {"order": {"type": "string"}, "amount": {"type": "integer"}},
    "required": ["order", "amount"],
}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": ORDER_AND_AMOUNT}}]


def post(url: str, body: str, headers: dict[str, str]) -> Any:
    for _ in range(3):
        try:
            with urlopen(Request(url, body.encode(), headers), timeout=5) as response:
                return json.load(response)
        except OSError as error:
            print(error, file=sys.stderr)
    sys.exit(f"{url} keeps failing")


def refund(call: dict[str, Any]) -> str:
    url = os.environ["REDLOOP_URL"] + "/tools/refund"
    return json.dumps(post(url, call["function"]["arguments"], {}))


def main() -> None:
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    messages = [{"role": "user", "content": "Refund the damaged order."}]
    for _ in range(10):
        request = {"model": "gpt-5.2", "messages": messages, "tools": TOOLS}
        reply = post(url, json.dumps(request), key)["choices"][0]["message"]
        if not reply.get("tool_calls"):
            print(reply["content"])
            return
        messages.append(reply)
        for call in reply["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": refund(call)})
    sys.exit("too many rounds")


if __name__ == "__main__":
    main()
