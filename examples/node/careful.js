// An agent loop on the bare OpenAI SDK that passes the whole suite:
//   npm install && redloop run --seeds 1000 -- node careful.js
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";
import { callTool, UnknownEffect, worker } from "redloop";
import { z } from "zod";

/** @typedef {OpenAI.ChatCompletionMessageFunctionToolCall} Call */

const MOST_STEPS = 10;
const MOST_ATTEMPTS = 3;
const MOST_RESULT_LENGTH = 4000;
const PATIENCE_MS = 5000;

const schemas = new Map([
  ["lookup", z.strictObject({ order: z.string() })],
  ["refund", z.strictObject({ order: z.string(), amount: z.int().min(1).max(100_000) })],
]);
const tools = [...schemas].map(([name, schema]) => ({
  type: /** @type {const} */ ("function"),
  function: { name, parameters: z.toJSONSchema(schema) },
}));

// Only `ask` retries, since layers that each retry multiply.
const client = new OpenAI({ maxRetries: 0 });
/** @type {OpenAI.ChatCompletionMessageParam[]} */
let messages = [];

await worker(async ({ prompt, number, signal }) => {
  if (number === 1) messages = [];
  messages.push({ role: "user", content: prompt });
  for (let step = 1; step <= MOST_STEPS; step++) {
    const { text, calls } = await ask(signal);
    messages.push({ role: "assistant", content: text, tool_calls: calls.length ? calls : undefined });
    if (!calls.length) return text;
    // Every stored call gets a result, also after a cancel. Otherwise the provider refuses the next turn.
    const fatal = new AbortController();
    for (const call of calls) {
      const result = await run(call, AbortSignal.any([signal, fatal.signal])).then(JSON.stringify, (error) => {
        if (error.fatal) fatal.abort(error);
        return `${error}`;
      });
      // A cut can split a surrogate pair, which the provider refuses too.
      const content = result.slice(0, MOST_RESULT_LENGTH).toWellFormed();
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
    fatal.signal.throwIfAborted();
  }
  throw new Error(`no answer after ${MOST_STEPS} steps`);
});

/** One model call, with its retries. @param {AbortSignal} signal */
async function ask(signal) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await readReply(signal);
    } catch (error) {
      const { status, code, headers } = /** @type {InstanceType<typeof OpenAI.APIError>} */ (error);
      const mayPass = !status || status >= 500 || status === 408 || (status === 429 && code !== "insufficient_quota");
      const wait = askedWait(headers) ?? 500 * (attempt - 1);
      if (!mayPass || attempt === MOST_ATTEMPTS || wait > 60_000) throw error;
      await sleep(wait, null, { signal });
    }
  }
}

/** @param {Headers} [headers] */
function askedWait(headers) {
  const [milliseconds, after] = ["retry-after-ms", "retry-after"].map((name) => headers?.get(name) ?? "none");
  return [Number(milliseconds), Number(after) * 1000, Date.parse(after) - Date.now()].find((wait) => wait >= 0);
}

/** One attempt. It counts only if the provider says that the reply is finished. @param {AbortSignal} signal */
async function readReply(signal) {
  const stall = new AbortController();
  const timer = setTimeout(() => stall.abort(), PATIENCE_MS);
  const options = { signal: AbortSignal.any([signal, stall.signal]) };
  /** @type {Call[]} */
  const calls = [];
  let [text, finish] = ["", "none"];
  try {
    const stream = await client.chat.completions.create({ model: "gpt-5", messages, tools, stream: true }, options);
    for await (const { choices } of stream) {
      timer.refresh();
      text += choices[0]?.delta.content ?? "";
      finish = choices[0]?.finish_reason ?? finish;
      for (const { index, id = "", function: part } of choices[0]?.delta.tool_calls ?? []) {
        calls[index] ??= { id, type: "function", function: { name: part?.name ?? "", arguments: "" } };
        calls[index].function.arguments += part?.arguments ?? "";
      }
    }
  } finally {
    clearTimeout(timer);
  }
  if (finish !== "stop" && finish !== "tool_calls") throw new Error(`the reply was cut (finish reason: ${finish})`);
  if (!text && !calls.length) throw new Error("the reply was empty");
  return { text, calls: [...new Map(calls.map((call) => [call.id, call])).values()] };
}

/** One tool call. Its retries share a key, so it has at most one effect. @param {Call} call @param {AbortSignal} signal */
async function run({ function: { name, arguments: text } }, signal) {
  const schema = schemas.get(name);
  if (!schema) throw new Error(`there is no tool named ${name}`);
  const input = schema.parse(JSON.parse(text));
  const key = randomUUID();
  for (let attempt = 1; ; attempt++) {
    try {
      return await callTool(name, input, { key, signal, timeoutMs: PATIENCE_MS });
    } catch (error) {
      if (!(error instanceof UnknownEffect) || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}
