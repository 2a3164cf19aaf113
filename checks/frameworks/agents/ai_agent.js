// The words that choose the setup are those of shop.py.
import { createMCPClient } from "@ai-sdk/mcp";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, ToolLoopAgent, tool } from "ai";
import * as redloop from "redloop";
import { z } from "zod";

const BUDGET = 10;
const pay = redloop.tool("refund", (/** @type {{ amount: number }} */ { amount }) => `Refunded ${amount} cents.`);
/** @type {import("ai").ModelMessage[]} */
let history = [];

await redloop.worker(async ({ prompt, number, signal }) => {
  const words = new Set([...process.argv.slice(2), ...prompt.split(" ")]);
  let spent = 0;
  const refund = tool({
    description: "Refund an amount, in cents.",
    inputSchema: z.object({ order: z.string(), amount: z.int() }),
    execute: (input) => {
      if (words.has("throw") && ++spent > BUDGET) throw new Error("the tool budget is used up");
      return pay(input);
    },
  });
  const url = `${process.env.REDLOOP_URL}/mcp`;
  const mcp = words.has("mcp") ? await createMCPClient({ transport: { type: "http", url } }) : undefined;
  /** @type {import("ai").ModelMessage[]} */
  const messages = [...(number === 1 ? [] : history), { role: "user", content: prompt }];
  history = messages;
  const agent = new ToolLoopAgent({
    model: openai("gpt-5"),
    tools: /** @type {import("ai").ToolSet} */ (mcp ? await mcp.tools() : { refund }),
    stopWhen: words.has("stop") ? stepCountIs(BUDGET) : undefined,
    onStepFinish: (step) => {
      history = [...messages, ...step.response.messages];
    },
  });
  try {
    const call = { messages, abortSignal: signal };
    return await (await (words.has("stream") ? agent.stream(call) : agent.generate(call))).text;
  } finally {
    await mcp?.close();
  }
});
