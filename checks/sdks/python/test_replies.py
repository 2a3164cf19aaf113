"""The SDKs read every kind of reply."""

import anthropic
import pytest

from apis import APIS, Api, Chat, Messages, Responses, Serve

every_api = pytest.mark.parametrize("api", APIS)
both_ways = pytest.mark.parametrize("stream", [False, True])

TEXT = 'Grüße "quoted"\n完了 🙂 and a few more words.'
ARGUMENTS = ['{"order":"gift🎁","amount":1250}', '{"order":"café","amount":3400}']


@every_api
@both_ways
@pytest.mark.parametrize(("prompt", "text"), [("[text]", TEXT), ("[empty]", "")])
def test_an_answer_arrives_whole(serve: Serve, api: type[Api], stream: bool, prompt: str, text: str) -> None:
    said = api(serve(), prompt).ask(stream)
    assert (said.text, said.arguments, said.finish) == (text, [], api.finishes["done"])
    assert bool(said.thinking) == (api is not Chat)


@every_api
@both_ways
@pytest.mark.parametrize("fault", [None, "rechunk"])
def test_a_turn_with_calls_can_go_back_as_it_came(serve: Serve, api: type[Api], stream: bool, fault: str) -> None:
    conversation = api(serve(fault), "[calls]")
    said = conversation.ask(stream)
    assert (said.text, said.arguments, said.finish) == ("Refunding.", ARGUMENTS, api.finishes["calls"])
    conversation.answer_calls()
    assert conversation.ask(stream).text == "Refunded."


@every_api
def test_interleaved_calls_are_put_together(serve: Serve, api: type[Api]) -> None:
    assert api(serve("interleaved-calls"), "[calls]").ask(stream=True).arguments[:2] == ARGUMENTS


@every_api
@pytest.mark.parametrize("prompt", ["[text]", "[empty]", "[calls]"])
@pytest.mark.parametrize("fault", [None, "output-limit", "malformed-arguments", "duplicate-id", "unknown-tool"])
def test_every_event_is_of_a_declared_type(serve: Serve, api: type[Api], prompt: str, fault: str) -> None:
    last = api(serve(fault), prompt).events()[-1]
    if api is Messages:
        assert last.type == "message_stop"
    else:
        assert (last if api is Chat else last.response).usage.total_tokens > 0


@every_api
@both_ways
def test_the_output_limit_cuts_a_call_and_says_so(serve: Serve, api: type[Api], stream: bool) -> None:
    said = api(serve("output-limit"), "[calls]").ask(stream)
    cut = '{"order":"café","amount":34'
    expected = cut if api is not Messages else cut + "}" if stream else "{}"
    assert (said.arguments, said.finish) == ([ARGUMENTS[0], expected], api.finishes["limit"])


@every_api
@pytest.mark.parametrize("fault", ["stream-eof", "early-terminator"])
def test_a_stream_that_ends_early_has_no_finish_reason(serve: Serve, api: type[Api], fault: str) -> None:
    conversation = api(serve(fault), "[calls]")
    assert conversation.events()
    if api is Responses:
        with pytest.raises(RuntimeError, match="response.completed"):
            conversation.ask(stream=True)
    else:
        said = conversation.ask(stream=True)
        assert (said.arguments[1].rstrip("}"), said.finish) == ('{"order":"café","amount":34', None)


@both_ways
def test_messages_refuses_inside_a_200(serve: Serve, stream: bool) -> None:
    assert Messages(serve("policy-refusal"), "[text]").ask(stream).finish == "refusal"


def test_responses_continues_by_id_and_by_reference(serve: Serve) -> None:
    conversation = Responses(serve(), "[calls]")
    first = conversation.create()
    conversation.keep(first)
    assert conversation.create(previous_response_id=first.id, input=conversation.results).output_text == "Refunded."
    references = [{"type": "item_reference", "id": item.id} for item in first.output]
    assert conversation.create(input=conversation.history[:1] + references + conversation.results).output_text == (
        "Refunded."
    )


@both_ways
def test_the_tool_runner_keeps_its_tools_across_a_thread(serve: Serve, stream: bool) -> None:
    amounts = []

    @anthropic.beta_tool
    def refund(order: str, amount: int) -> str:
        """Refunds an order."""
        amounts.append(amount)
        return order

    client = Messages(serve(), "").anthropic
    runner = client.beta.messages.tool_runner(
        model="claude-opus-5-6",
        max_tokens=2000,
        thinking={"type": "adaptive"},
        tools=[refund],
        messages=[{"role": "user", "content": "[tools]"}],
        max_iterations=5,
        stream=stream,
    )
    runner.until_done()
    assert len(amounts) == 5
