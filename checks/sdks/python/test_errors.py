"""The SDKs raise the right type for every kind of error."""

import json
from pathlib import Path
from typing import Any

import anthropic
import openai
import pytest

from apis import APIS, Api, Chat, Messages, Responses, Serve

ERRORS = json.loads((Path(__file__).parent.parent / "errors.json").read_text(encoding="utf-8"))
INJECTED = [
    pytest.param(api, error, id=f"{api.__name__}-{error['fault']}")
    for api in APIS
    for error in ERRORS
    if error[api.sdk.__name__]
]

every_api = pytest.mark.parametrize("api", APIS)


@pytest.mark.parametrize(("api", "error"), INJECTED)
@pytest.mark.parametrize("reworded", ["false", "true"])
def test_an_injected_error_has_its_type(serve: Serve, api: type[Api], error: dict[str, Any], reworded: str) -> None:
    url = serve(error["fault"], f'at = "call"\nreworded = {reworded}')
    for stream in (False, True):
        with pytest.raises(api.sdk.APIStatusError) as caught:
            api(url, "[text]").ask(stream)
        raised = caught.value
        # The TypeScript SDK has no class of its own for "some status".
        name = type(raised).__name__.replace("APIStatusError", "APIError")
        fields = [raised.body["error"]["type"]] if api is Messages else [raised.type, raised.code]
        assert (raised.status_code, [name, *fields]) == (error["status"], error[api.sdk.__name__])
        assert raised.request_id.startswith("req_")


@every_api
def test_a_transient_error_is_retried_away(serve: Serve, api: type[Api]) -> None:
    url = serve("overloaded", 'at = "call attempt 1"')
    assert api(url, "[text]", max_retries=1).ask().finish == api.finishes["done"]


@every_api
def test_an_error_event_is_raised(serve: Serve, api: type[Api]) -> None:
    with pytest.raises(api.sdk.APIError, match="(?i)overloaded") as caught:
        api(serve("stream-error"), "[calls]").events()
    assert getattr(caught.value, "status_code", None) == (200 if api is Messages else None)


@every_api
@pytest.mark.parametrize("fault", ["reset", "stream-reset"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_reset_is_a_connection_error(serve: Serve, api: type[Api], fault: str, stream: bool) -> None:
    with pytest.raises(api.sdk.APIConnectionError) as caught:
        api(serve(fault), "[calls]").ask(stream)
    assert not isinstance(caught.value, api.sdk.APITimeoutError)


@every_api
def test_a_stall_is_a_timeout(serve: Serve, api: type[Api]) -> None:
    with pytest.raises(api.sdk.APITimeoutError):
        api(serve("stall"), "[calls]", timeout=0.2).ask()


@pytest.mark.parametrize(
    ("api", "wording"),
    [
        (Chat, "did not have response messages"),
        (Responses, "No tool output found"),
        (Messages, "without `tool_result`"),
    ],
)
def test_an_unanswered_call_is_a_bad_request(serve: Serve, api: type[Api], wording: str) -> None:
    conversation = api(serve(), "[calls]")
    conversation.ask()
    conversation.history.append({"role": "user", "content": "Never mind."})
    with pytest.raises(api.sdk.BadRequestError, match=wording):
        conversation.ask()


@pytest.mark.parametrize(
    ("api", "settings"),
    [(Chat, {"n": 2}), (Responses, {"background": True}), (Messages, {"max_tokens": 0})],
)
def test_what_is_not_simulated_is_a_bad_request(serve: Serve, api: type[Api], settings: dict[str, Any]) -> None:
    with pytest.raises(api.sdk.BadRequestError, match="redloop does not simulate"):
        api(serve(), "[text]").create(**settings)


def test_deleting_a_call_from_a_signed_turn_is_a_bad_request(serve: Serve) -> None:
    conversation = Messages(serve(), "[calls]")
    conversation.ask(stream=True)
    conversation.answer_calls()
    for message in conversation.history[1:]:
        message["content"].pop()
    with pytest.raises(anthropic.BadRequestError, match="cannot be modified"):
        conversation.ask()


def test_history_that_the_server_lacks_has_its_own_errors(serve: Serve) -> None:
    url = serve()
    with pytest.raises(openai.BadRequestError) as caught:
        Responses(url, "[text]").create(previous_response_id="resp_1")
    assert caught.value.code == "previous_response_not_found"
    with pytest.raises(openai.NotFoundError):
        Responses(url, "[text]").create(input=[{"type": "item_reference", "id": "msg_1"}])

    def send(text: str, previous: str | None = None, **settings: Any) -> Any:
        thread = {"type": "continue", "previous_message_id": previous} if previous else {"type": "create"}
        return Messages(url, text).create(
            extra_body={"thread": thread}, extra_headers={"anthropic-beta": "message-threads-2026-08-12"}, **settings
        )

    first = send("[text]").id
    with pytest.raises(anthropic.types.ThreadFingerprintMismatchError):
        send("[text] 1", first, system="other")
    send("[text] 1", first)
    with pytest.raises(anthropic.types.ThreadAlreadyContinuedError):
        send("[text] 2", first)
    with pytest.raises(anthropic.types.ThreadNotFoundError):
        send("[text]", "msg_1")
