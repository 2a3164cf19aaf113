import { setImmediate } from "node:timers/promises";
import { post } from "./post.js";

export { NoEffect, ToolError, UnknownEffect } from "./post.js";

/** @import * as api from "./index.js" */

/** @param {string} name */
const pathOf = (name) => `/tools/${encodeURIComponent(name)}`;

/** @type {typeof api.observeTools} */
export const observeTools = async () => {
  if (process.env.REDLOOP_URL) await post("/tools", null);
};

/** @type {typeof api.callTool} */
export const callTool = async (name, input, options) => {
  options?.signal?.throwIfAborted();
  return post(pathOf(name), input, options);
};

/** @type {typeof api.tool} */
export const tool = (name, body, { timeoutMs } = {}) => {
  // If the lab cannot be reached, the first call says so.
  observeTools().catch(() => {});
  return /** @this {unknown} @returns {Promise<any>} */ async function (...args) {
    if (!process.env.REDLOOP_URL) return body.apply(this, args);
    const [input, context] = /** @type {any[]} */ (args);
    // A cancel must not hide from the lab that the body starts, or has had its effect.
    const limit = { signal: context?.abortSignal ?? context?.signal, timeoutMs, mustArrive: true };
    const { ticket } = await post(`${pathOf(name)}/start`, input, limit);
    let result;
    try {
      result = await body.apply(this, args);
    } catch (error) {
      await post(`${pathOf(name)}/finish`, { ticket, ok: false });
      throw error;
    }
    return (await post(`${pathOf(name)}/finish`, { ticket, ok: true }, limit)).result ?? result;
  };
};

/** @type {typeof api.worker} */
export const worker = async (answer, { prompt = "" } = {}) => {
  let cancel = new AbortController();
  // `redloop serve` gives a URL too, but sends no messages.
  if (!process.env.REDLOOP_TURN) return console.log(await answer({ prompt, number: 1, signal: cancel.signal }));
  process.on("SIGINT", () => cancel.abort());
  for (let report = null; ; ) {
    const job = await post("/worker/next", report);
    // Node handles signals after sockets, so a cancel that was too late for the last turn may still be waiting.
    await setImmediate();
    cancel = new AbortController();
    try {
      const text = await answer({ prompt: job.prompt, number: job.turn, signal: cancel.signal });
      report = { ok: true, text: String(text ?? "") };
    } catch (error) {
      report = { ok: false, text: String(error) };
    }
  }
};
