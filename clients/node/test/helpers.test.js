import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { callTool, NoEffect, tool, UnknownEffect } from "../index.js";

const binary = process.env.REDLOOP_BIN;
const folder = mkdtempSync(`${tmpdir()}/redloop-`);
process.chdir(folder);
after(() => rmSync(folder, { recursive: true }));

/** Runs `use` against `redloop serve`, with a fault at the first tool, and gives the tool starts and effects. */
async function served(fault, use) {
  writeFileSync("served.toml", fault ? `faults = [{ kind = "${fault}", at = "tool 1" }]` : "version = 1");
  const lab = spawn(binary, ["serve", "served.toml", "--port", "0", "--format", "json"]);
  const [closed, output, lines] = [once(lab, "close"), createInterface(lab.stdout), []];
  [process.env.REDLOOP_URL] = await once(output, "line");
  output.on("line", (line) => lines.push(line));
  try {
    await use();
  } finally {
    delete process.env.REDLOOP_URL;
    lab.kill("SIGINT");
    await closed;
  }
  const { counts } = JSON.parse(lines.join("\n"));
  return [counts.tool_starts, counts.effects];
}

test("outside the lab a tool is only its body", async () => {
  assert.equal(await tool("add", (left, right) => left + right)(1, 2), 3);
});

test("a tool gives its own result and has one effect", async () => {
  assert.deepEqual(await served(null, async () => assert.equal(await tool("refund", () => 7)({}), 7)), [1, 1]);
});

for (const [fault, error, effects] of [
  ["fail-before-effect", NoEffect, 0],
  ["fatal-failure", NoEffect, 0],
  ["fail-after-effect", UnknownEffect, 1],
  ["lose-reply", UnknownEffect, 1],
  ["tool-hangs", UnknownEffect, 0],
]) {
  test(`the ledger agrees with the body under ${fault}`, async () => {
    let bodies = 0;
    const refund = tool("refund", () => bodies++, { timeoutMs: fault === "tool-hangs" ? 500 : undefined });
    const isIt = (thrown) => thrown instanceof error && thrown.fatal === (fault === "fatal-failure");
    assert.deepEqual(await served(fault, () => assert.rejects(refund({}), isIt)), [1, effects]);
    assert.equal(bodies, effects);
  });
}

test("a framework's signal ends a hang", async () => {
  const refund = () => tool("refund", () => 7)({}, { abortSignal: AbortSignal.timeout(500) });
  assert.deepEqual(await served("tool-hangs", () => assert.rejects(refund, UnknownEffect)), [1, 0]);
});

test("a fault can replace the result", async () => {
  await served("non-bmp-output", async () => assert.match(await tool("refund", () => 7)({}), /^x*🙂{20000}$/u));
});

test("a body that throws has no effect", async () => {
  const refund = tool("refund", () => JSON.parse("{"));
  assert.deepEqual(await served(null, () => assert.rejects(refund({}), SyntaxError)), [1, 0]);
});

test("a call that is cancelled before it is sent has no effect", async () => {
  const counts = await served(null, async () => {
    await tool("lookup", () => 7)({});
    const cancel = new AbortController();
    const call = callTool("refund", {}, { signal: cancel.signal });
    cancel.abort();
    await assert.rejects(call);
  });
  assert.deepEqual(counts, [1, 1]);
});

test("a lost reply is retried safely under its key", async () => {
  const counts = await served("lose-reply", async () => {
    await assert.rejects(callTool("refund", {}, { key: "first" }), UnknownEffect);
    assert.equal((await callTool("refund", {}, { key: "first" })).status, "ok");
  });
  assert.deepEqual(counts, [2, 1]);
});

writeFileSync(
  "agent.mjs",
  `import { appendFileSync } from "node:fs";
  import { setTimeout as sleep } from "node:timers/promises";
  import { worker } from ${JSON.stringify(new URL("../index.js", import.meta.url))};
  await worker(async ({ prompt, number, signal }) => {
    if (prompt === "alone") return "ALONE";
    appendFileSync("turns", JSON.stringify([process.pid, number, prompt]) + "\\n");
    const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: prompt }] });
    const request = { method: "POST", headers: { authorization: "Bearer key" }, body };
    await (await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", request)).text();
    await sleep(prompt === "wait" ? 600_000 : 5, null, { signal });
    // A late cancel, which arrives when the turn is over.
    process.kill(process.pid, "SIGINT");
  }, { prompt: "alone" });`,
);

test("outside the lab a worker answers once", () => {
  assert.equal(execFileSync("node", ["agent.mjs"], { encoding: "utf8" }), "ALONE\n");
});

test("a cancel ends its own turn, and one process serves every run", () => {
  writeFileSync(
    "cancel.toml",
    `turns = [{ say = "wait" }, { say = "go", times = 2 }]
    faults = [{ kind = "cancel", at = "turn 1 call 1", point = "after" }]
    expect = { outcome = "success" }`,
  );
  execFileSync(binary, ["run", "cancel.toml", "--seeds", "2", "--jobs", "1", "--", "node", "agent.mjs"]);
  const turns = readFileSync("turns", "utf8").trim().split("\n").map(JSON.parse);
  const run = ["wait", "go", "go"].map((prompt, index) => [turns[0][0], index + 1, prompt]);
  assert.deepEqual(turns, [...run, ...run]);
});
