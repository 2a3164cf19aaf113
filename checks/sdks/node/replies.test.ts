// The SDKs read every kind of reply.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { APIS, allEvents, chat, messages, responses } from "./apis.js";
import { serve } from "./serve.js";

const TEXT = 'Grüße "quoted"\n完了 🙂 and a few more words.';
const ARGUMENTS = ['{"order":"gift🎁","amount":1250}', '{"order":"café","amount":3400}'];
const CUT = '{"order":"café","amount":34';

for (const api of APIS) {
  for (const stream of [false, true]) {
    const name = `${api.name}${stream ? ", streamed" : ""}`;

    test(`${name}: an answer arrives whole`, async (t) => {
      const url = await serve(t);
      const finish = api.finishes.done;
      assert.deepEqual(await api.start(url, "[text]").ask(stream), { text: TEXT, arguments: [], finish });
      assert.deepEqual(await api.start(url, "[empty]").ask(stream), { text: "", arguments: [], finish });
    });

    for (const fault of [undefined, "rechunk"]) {
      test(`${name}: a turn with calls can go back as it came (${fault ?? "no fault"})`, async (t) => {
        const conversation = api.start(await serve(t, fault), "[calls]");
        const expected = { text: "Refunding.", arguments: ARGUMENTS, finish: api.finishes.calls };
        assert.deepEqual(await conversation.ask(stream), expected);
        conversation.answerCalls();
        assert.equal((await conversation.ask(stream)).text, "Refunded.");
      });
    }

    test(`${name}: the output limit cuts a call and says so`, async (t) => {
      const said = await api.start(await serve(t, "output-limit"), "[calls]").ask(stream);
      const cut = api !== messages ? CUT : stream ? '{"order":"café"}' : "{}";
      assert.deepEqual([said.arguments, said.finish], [[ARGUMENTS[0], cut], api.finishes.limit]);
    });

    if (api === messages) {
      test(`${name}: a refusal comes inside a 200`, async (t) => {
        assert.equal((await api.start(await serve(t, "policy-refusal"), "[text]").ask(stream)).finish, "refusal");
      });
    }
  }

  test(`${api.name}: interleaved calls are put together`, async (t) => {
    const said = await api.start(await serve(t, "interleaved-calls"), "[calls]").ask(true);
    assert.deepEqual(said.arguments.slice(0, 2), ARGUMENTS);
  });

  for (const fault of ["stream-eof", "early-terminator"]) {
    test(`${api.name}: ${fault} leaves no finish reason`, async (t) => {
      const said = api.start(await serve(t, fault), "[calls]").ask(true);
      if (api === chat) await assert.rejects(said, /missing finish_reason/);
      else if (api === responses) assert.equal((await said).finish, "in_progress");
      else if (fault === "stream-eof") await assert.rejects(said, /without producing a Message/);
      else assert.equal((await said).finish, null);
    });
  }
}

// These SDKs validate nothing at run time, so what they received is handed to the compiler as literals.
test("every body and event is of the SDK's declared type", async (t) => {
  const lines = [
    'import type Anthropic from "@anthropic-ai/sdk";',
    'import type OpenAI from "openai";',
    'import type { Sent } from "../sent.js";',
  ];
  for (const fault of [undefined, "output-limit", "malformed-arguments", "duplicate-id", "policy-refusal"]) {
    const url = await serve(t, fault);
    for (const api of fault === "policy-refusal" ? [messages] : APIS) {
      for (const prompt of ["[text]", "[empty]", "[calls]"]) {
        const conversation = api.start(url, prompt);
        lines.push(`(${await (await conversation.body()).text()}) satisfies Sent<${api.types.body}>;`);
        const events = await allEvents(conversation);
        assert.ok(events.length >= 3);
        lines.push(...events.map((event) => `(${JSON.stringify(event)}) satisfies Sent<${api.types.event}>;`));
      }
    }
  }
  mkdirSync("received", { recursive: true });
  writeFileSync("received/all.ts", lines.join("\n"));
  writeFileSync("received/tsconfig.json", JSON.stringify({ extends: "../tsconfig.json", include: ["all.ts"] }));
  const compiler = spawnSync("node_modules/.bin/tsc", ["--noEmit", "-p", "received"], { encoding: "utf8" });
  assert.equal(compiler.status, 0, compiler.stdout);
});
