// Each protocol through its official SDK, behind one interface.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const SCHEMA = { type: "object" as const, properties: { order: { type: "string" }, amount: { type: "integer" } } };

export interface Said {
  text: string;
  arguments: string[];
  finish: string | null | undefined;
}

export interface Options {
  maxRetries?: number;
  timeout?: number;
}

/** One conversation. Replies go back as the SDK's own objects, as they do in an agent. */
export interface Conversation {
  /** A streamed reply is put together by the SDK's own helper. */
  ask(stream: boolean): Promise<Said>;
  events(): Promise<AsyncIterable<unknown>>;
  /** The body of a reply, before the SDK has touched it. */
  body(): Promise<Response>;
  answerCalls(): void;
  say(text: string): void;
}

export interface Api {
  name: string;
  sdk: "openai" | "anthropic";
  finishes: { done: string; calls: string; limit: string };
  /** The SDK's types for a body and for an event. */
  types: { body: string; event: string };
  start(url: string, prompt: string, options?: Options): Conversation;
}

export const SDKS = { openai: OpenAI, anthropic: Anthropic };

const connection = (baseURL: string, options?: Options) => ({
  baseURL,
  apiKey: "key",
  maxRetries: 0,
  timeout: 20_000,
  ...options,
});

export const chat: Api = {
  name: "Chat Completions",
  sdk: "openai",
  finishes: { done: "stop", calls: "tool_calls", limit: "length" },
  types: { body: "OpenAI.ChatCompletion", event: "OpenAI.ChatCompletionChunk" },
  start(url, prompt, options) {
    const api = new OpenAI(connection(`${url}/v1`, options)).chat.completions;
    const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: prompt }];
    const tools = [{ type: "function" as const, function: { name: "refund", parameters: SCHEMA } }];
    const settings = { model: "gpt-5", messages, tools };
    let calls: OpenAI.ChatCompletionMessageFunctionToolCall[] = [];
    return {
      async ask(stream) {
        const reply = await (stream ? api.stream(settings).finalChatCompletion() : api.create(settings));
        const { message, finish_reason: finish } = reply.choices[0];
        messages.push(message);
        calls = (message.tool_calls ?? []).filter((call) => call.type === "function");
        return { text: message.content ?? "", arguments: calls.map((call) => call.function.arguments), finish };
      },
      events: () => api.create({ ...settings, stream: true, stream_options: { include_usage: true } }),
      body: () => api.create(settings).asResponse(),
      answerCalls: () => calls.forEach(({ id }) => messages.push({ role: "tool", tool_call_id: id, content: "ok" })),
      say: (content) => messages.push({ role: "user", content }),
    };
  },
};

export const responses: Api = {
  name: "Responses",
  sdk: "openai",
  finishes: { done: "completed", calls: "completed", limit: "max_output_tokens" },
  types: { body: "OpenAI.Responses.Response", event: "OpenAI.Responses.ResponseStreamEvent" },
  start(url, prompt, options) {
    const api = new OpenAI(connection(`${url}/v1`, options)).responses;
    const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: prompt }];
    const tools = [{ type: "function" as const, name: "refund", parameters: SCHEMA, strict: false }];
    const settings = { model: "gpt-5", input, tools, reasoning: { summary: "auto" as const } };
    let calls: OpenAI.Responses.ResponseFunctionToolCall[] = [];
    return {
      async ask(stream) {
        const reply: OpenAI.Responses.Response = await (stream
          ? api.stream(settings).finalResponse()
          : api.create(settings));
        input.push(...(reply.output as OpenAI.Responses.ResponseInput));
        calls = reply.output.filter((item) => item.type === "function_call");
        const finish = reply.incomplete_details?.reason ?? reply.status;
        return { text: reply.output_text, arguments: calls.map((call) => call.arguments), finish };
      },
      events: () => api.create({ ...settings, stream: true }),
      body: () => api.create(settings).asResponse(),
      answerCalls: () =>
        calls.forEach(({ call_id }) => input.push({ type: "function_call_output", call_id, output: "ok" })),
      say: (content) => input.push({ role: "user", content }),
    };
  },
};

export const messages: Api = {
  name: "Messages",
  sdk: "anthropic",
  finishes: { done: "end_turn", calls: "tool_use", limit: "max_tokens" },
  types: { body: "Anthropic.Message", event: "Anthropic.RawMessageStreamEvent" },
  start(url, prompt, options) {
    const api = new Anthropic(connection(url, options)).messages;
    const history: Anthropic.MessageParam[] = [{ role: "user", content: prompt }];
    const settings = {
      model: "claude-opus-5-6",
      max_tokens: 2000,
      thinking: { type: "adaptive" as const },
      messages: history,
      tools: [{ name: "refund", input_schema: SCHEMA }],
    };
    let calls: Anthropic.ToolUseBlock[] = [];
    return {
      async ask(stream) {
        const reply: Anthropic.Message = await (stream ? api.stream(settings).finalMessage() : api.create(settings));
        history.push({ role: "assistant", content: reply.content });
        calls = reply.content.filter((block) => block.type === "tool_use");
        const text = reply.content.map((block) => (block.type === "text" ? block.text : "")).join("");
        return { text, arguments: calls.map((call) => JSON.stringify(call.input)), finish: reply.stop_reason };
      },
      events: () => api.create({ ...settings, stream: true }),
      body: () => api.create(settings).asResponse(),
      answerCalls: () =>
        history.push({ role: "user", content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id })) }),
      say: (content) => history.push({ role: "user", content }),
    };
  },
};

export const APIS = [chat, responses, messages];

export async function allEvents(conversation: Conversation): Promise<unknown[]> {
  const events = [];
  for await (const event of await conversation.events()) events.push(event);
  return events;
}
