// The least agent that uses the helper: one request, and one observed tool.
import { callTool } from "redloop";

const body = JSON.stringify({ model: "any", messages: [{ role: "user", content: process.env.REDLOOP_PROMPT }] });
const headers = { Authorization: "Bearer any" };
const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", headers, body });
const reply = await response.json();
await callTool("notify", { text: reply.choices[0].message.content });
