// The SDKs raise the right type for every kind of error.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

import { APIS, SDKS, allEvents } from "./apis.js";
import { serve } from "./serve.js";

interface Injected {
  fault: string;
  status: number;
  openai: (string | null)[];
  anthropic: string[] | null;
}

const ERRORS: Injected[] = JSON.parse(readFileSync("../errors.json", "utf8"));

/** Its status, and what `errors.json` lists for its SDK. */
function describe(error: unknown): unknown[] {
  assert.ok(error instanceof OpenAI.APIError || error instanceof Anthropic.APIError);
  assert.match(error.requestID ?? "", /^req_/);
  return [error.status, error.constructor.name, error.type, ...(error instanceof OpenAI.APIError ? [error.code] : [])];
}

for (const api of APIS) {
  const sdk = SDKS[api.sdk];

  for (const { fault, status, [api.sdk]: expected } of ERRORS) {
    for (const reworded of expected ? [false, true] : []) {
      test(`${api.name}: ${fault} has its type${reworded ? " when reworded" : ""}`, async (t) => {
        const url = await serve(t, fault, `at = "call"\nreworded = ${reworded}`);
        for (const stream of [false, true]) {
          const asked = api.start(url, "[text]").ask(stream);
          assert.deepEqual(await asked.catch(describe), [status, ...(expected ?? [])]);
        }
      });
    }
  }

  test(`${api.name}: a transient error is retried away`, async (t) => {
    const url = await serve(t, "overloaded", 'at = "call attempt 1"');
    assert.equal((await api.start(url, "[text]", { maxRetries: 1 }).ask(false)).finish, api.finishes.done);
  });

  test(`${api.name}: an error event is raised`, async (t) => {
    const events = allEvents(api.start(await serve(t, "stream-error"), "[calls]"));
    await assert.rejects(events, (error) => error instanceof sdk.APIError && /overloaded/i.test(error.message));
  });

  test(`${api.name}: a reset is a connection error`, async (t) => {
    await assert.rejects(api.start(await serve(t, "reset"), "[calls]").ask(false), sdk.APIConnectionError);
  });

  test(`${api.name}: a reset in mid-stream is raised`, async (t) => {
    const events = allEvents(api.start(await serve(t, "stream-reset"), "[calls]"));
    // OpenAI's SDK passes on the error of `fetch`.
    await assert.rejects(events, api.sdk === "openai" ? /TypeError: terminated/ : sdk.APIConnectionError);
  });

  test(`${api.name}: no answer in time is a timeout`, async (t) => {
    const url = await serve(t, "latency", 'at = "call"\nlasts = "20s"');
    await assert.rejects(api.start(url, "[text]", { timeout: 100 }).ask(false), sdk.APIConnectionTimeoutError);
  });

  test(`${api.name}: an unanswered call is a bad request`, async (t) => {
    const conversation = api.start(await serve(t), "[calls]");
    await conversation.ask(false);
    conversation.say("Never mind.");
    await assert.rejects(conversation.ask(false), sdk.BadRequestError);
  });

  test(`${api.name}: half a character is a bad request`, async (t) => {
    const asked = api.start(await serve(t), "[text] 🙂".slice(0, -1)).ask(false);
    await assert.rejects(asked, (error) => error instanceof sdk.BadRequestError && /surrogate/.test(error.message));
  });
}
