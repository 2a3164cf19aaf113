"""Each protocol through its official SDK, behind one interface. The SDKs validate all that they read."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import anthropic
import openai
from pydantic import BaseModel

# A client loads the system's certificates when it is made, so these are made once and copied.
OPENAI = openai.OpenAI(api_key="key", max_retries=0, timeout=20, _strict_response_validation=True)
ANTHROPIC = anthropic.Anthropic(api_key="key", max_retries=0, timeout=20, _strict_response_validation=True)
STRICT = {"_strict_response_validation": True}
REFUND = {"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "integer"}}}


class Serve(Protocol):
    """Starts a server with at most one fault, and returns its URL."""

    def __call__(self, fault: str | None = None, details: str = ...) -> str: ...


@dataclass
class Said:
    text: str
    arguments: list[str]
    finish: str | None
    thinking: str = ""


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def assert_declared(value: object) -> None:
    """Validation lets unknown fields through, and so would miss a misspelt optional one."""
    if isinstance(value, BaseModel):
        # OpenAI's specification requires this field, and the Python type lacks it.
        known = {"name"} if getattr(value, "type", None) == "response.function_call_arguments.done" else set()
        assert set(value.model_extra or ()) <= known, type(value)
        assert_declared(list(vars(value).values()))
    elif isinstance(value, list):
        for item in value:
            assert_declared(item)


class Api(ABC):
    """One conversation. Replies go back as the SDK's own objects, as they do in an agent."""

    sdk: ClassVar[Any] = openai
    finishes: ClassVar[dict[str, str]]

    def __init__(self, url: str, prompt: str, schema: dict[str, Any] = REFUND, **options: Any) -> None:
        self.openai = OPENAI.copy(base_url=f"{url}/v1", _extra_kwargs=STRICT, **options)
        self.anthropic = ANTHROPIC.copy(base_url=url, _extra_kwargs=STRICT, **options)
        self.history: list[Any] = [{"role": "user", "content": prompt}]
        self.schema = schema
        self.results: list[Any] = []

    @abstractmethod
    def create(self, **settings: Any) -> Any: ...

    @abstractmethod
    def accumulate(self) -> Any:
        """A streamed reply, as the SDK's own helper puts it together."""

    @abstractmethod
    def keep(self, reply: Any) -> Said:
        """Adds a reply to the history, and prepares a result for each of its calls."""

    @abstractmethod
    def parse(self, answer: type[BaseModel]) -> BaseModel | None: ...

    def ask(self, stream: bool = False) -> Said:
        if stream:
            return self.keep(self.accumulate())
        reply = self.create()
        assert_declared(reply)
        return self.keep(reply)

    def events(self) -> list[Any]:
        events = list(self.create(stream=True))
        assert_declared(events)
        return events

    def answer_calls(self) -> None:
        self.history += self.results


class Chat(Api):
    finishes: ClassVar = {"done": "stop", "calls": "tool_calls", "limit": "length"}

    def settings(self) -> dict[str, Any]:
        tool = {"type": "function", "function": {"name": "refund", "parameters": self.schema}}
        return {"model": "gpt-5", "messages": self.history, "tools": [tool]}

    def create(self, **settings: Any) -> Any:
        usage: dict[str, Any] = {"stream_options": {"include_usage": True}} if settings.get("stream") else {}
        return self.openai.chat.completions.create(**self.settings() | settings | usage)

    def accumulate(self) -> Any:
        with self.openai.chat.completions.stream(**self.settings(), stream_options={"include_usage": True}) as stream:
            return stream.until_done().current_completion_snapshot

    def keep(self, reply: Any) -> Said:
        (choice,) = reply.choices
        calls = choice.message.tool_calls or []
        self.history.append(choice.message)
        self.results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in calls]
        return Said(choice.message.content or "", [call.function.arguments for call in calls], choice.finish_reason)

    def parse(self, answer: type[BaseModel]) -> BaseModel | None:
        reply = self.openai.chat.completions.parse(model="gpt-5", messages=self.history, response_format=answer)
        return reply.choices[0].message.parsed


class Responses(Api):
    finishes: ClassVar = {"done": "completed", "calls": "completed", "limit": "max_output_tokens"}

    def settings(self) -> dict[str, Any]:
        tool = {"type": "function", "name": "refund", "parameters": self.schema, "strict": False}
        return {"model": "gpt-5", "input": self.history, "tools": [tool], "reasoning": {"summary": "auto"}}

    def create(self, **settings: Any) -> Any:
        return self.openai.responses.create(**self.settings() | settings)

    def accumulate(self) -> Any:
        with self.openai.responses.stream(**self.settings()) as stream:
            last = list(stream)[-1]
            return last.response if last.type == "response.incomplete" else stream.get_final_response()

    def keep(self, reply: Any) -> Said:
        calls = [item for item in reply.output if item.type == "function_call"]
        self.history += reply.output
        self.results = [{"type": "function_call_output", "call_id": call.call_id, "output": "ok"} for call in calls]
        finish = reply.incomplete_details.reason if reply.incomplete_details else reply.status
        return Said(reply.output_text, [call.arguments for call in calls], finish, reply.output[0].summary[0].text)

    def parse(self, answer: type[BaseModel]) -> BaseModel | None:
        return self.openai.responses.parse(model="gpt-5", input=self.history, text_format=answer).output_parsed


class Messages(Api):
    sdk: ClassVar = anthropic
    finishes: ClassVar = {"done": "end_turn", "calls": "tool_use", "limit": "max_tokens"}

    def settings(self) -> dict[str, Any]:
        tools = [{"name": "refund", "input_schema": self.schema}]
        common = {"model": "claude-opus-5-6", "max_tokens": 2000, "thinking": {"type": "adaptive"}}
        return common | {"messages": self.history, "tools": tools}

    def create(self, **settings: Any) -> Any:
        return self.anthropic.messages.create(**self.settings() | settings)

    def accumulate(self) -> Any:
        with self.anthropic.messages.stream(**self.settings()) as stream:
            return stream.get_final_message()

    def keep(self, reply: Any) -> Said:
        calls = [block for block in reply.content if block.type == "tool_use"]
        self.history.append({"role": "assistant", "content": reply.content})
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": "ok"} for call in calls]
        self.results = [{"role": "user", "content": results}]
        text, thinking = ("".join(getattr(block, key, "") for block in reply.content) for key in ("text", "thinking"))
        return Said(text, [compact(call.input) for call in calls], reply.stop_reason, thinking)

    def parse(self, answer: type[BaseModel]) -> BaseModel | None:
        return self.anthropic.messages.parse(
            model="claude-opus-5-6", max_tokens=2000, messages=self.history, output_format=answer
        ).parsed_output


APIS: list[type[Api]] = [Chat, Responses, Messages]
