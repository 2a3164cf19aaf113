"""The least agent that uses the helper: one request, and one observed tool."""

import json
import os
import urllib.request

import redloop

body = {"model": "any", "messages": [{"role": "user", "content": os.environ["REDLOOP_PROMPT"]}]}
url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
request = urllib.request.Request(url, json.dumps(body).encode(), {"Authorization": "Bearer any"})
reply = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))
redloop.call_tool("notify", {"text": reply["choices"][0]["message"]["content"]})
