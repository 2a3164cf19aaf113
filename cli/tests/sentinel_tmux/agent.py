"""A small terminal agent with one bug: it stores a tool call and never answers it.

Usage: agent.py URL NAME [CONVERSATION]. It resumes CONVERSATION if given, and writes its id to NAME.id.
Each turn is also logged to NAME.turns, for the tests to read.
"""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

BUILD = {"type": "function", "function": {"name": "build", "parameters": {"type": "object", "properties": {}}}}


def ask(url: str, messages: list[dict[str, object]], tools: bool) -> dict[str, object]:
    body = {"model": "sim", "messages": messages}
    if tools:
        body |= {"tools": [BUILD], "tool_choice": "required"}
    headers = {"Authorization": "Bearer dummy", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)["choices"][0]["message"]


def main(url: str, name: str, conversation: str = "") -> None:
    store = Path(f"{conversation or os.getpid()}.json")
    messages = json.loads(store.read_text()) if conversation else []
    store.write_text(json.dumps(messages))
    Path(f"{name}.id").write_text(store.stem)
    while True:
        text = input("❯ ")
        messages.append({"role": "user", "content": text})
        try:
            messages.append(ask(url, messages, tools=text == "start the build"))
            status = 200
            print(f"\n⏺ {messages[-1].get('content') or 'build()'}\n")
        except urllib.error.HTTPError as error:
            status = error.code
            print(f"  ⎿  API Error: {status} {json.load(error)['error']['message']}\n")
        store.write_text(json.dumps(messages))
        with open(f"{name}.turns", "a") as turns:
            print(json.dumps({"text": text, "status": status, "conversation": store.stem}), file=turns)


if __name__ == "__main__":
    main(*sys.argv[1:])
