"""An agent that trusts whatever the SDK's stream helper returns, and resends any request that is refused.

Usage: careless_agent.py PROTOCOL [CASSETTE]. With a cassette, vcrpy records the run.
"""

import contextlib
import os
import sys

from apis import APIS, Api


def run(conversation: Api) -> str:
    for _ in range(4):
        try:
            said = conversation.ask(stream=True)
        except conversation.sdk.BadRequestError:
            continue
        if not said.arguments:
            return said.text
        conversation.answer_calls()
    raise SystemExit("gave up")


def main(protocol: str, cassette: str | None = None) -> None:
    (api,) = (api for api in APIS if api.__name__ == protocol)
    with contextlib.ExitStack() as recording:
        if cassette:
            import vcr

            recording.enter_context(vcr.use_cassette(cassette))
        print(run(api(os.environ["REDLOOP_URL"], os.environ["REDLOOP_PROMPT"], api_key=os.environ["OPENAI_API_KEY"])))


if __name__ == "__main__":
    main(*sys.argv[1:])
