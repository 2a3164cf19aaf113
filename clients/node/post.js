import { request } from "node:http";
import { json } from "node:stream/consumers";

export class ToolError extends Error {
  name = this.constructor.name;
  fatal = false;
}
export class NoEffect extends ToolError {}
export class UnknownEffect extends ToolError {}

/**
 * One POST to the lab. It does without `fetch`, which gives up on a worker that has waited for five minutes.
 * @param {string} path
 * @param {unknown} body
 * @param {import("./index.js").CallOptions & { mustArrive?: boolean }} options
 *   With `mustArrive`, the signal ends only the wait for the reply.
 * @returns {Promise<any>}
 */
export async function post(path, body, { key, signal, timeoutMs, mustArrive } = {}) {
  const root = process.env.REDLOOP_URL;
  if (!root)
    throw new Error("REDLOOP_URL is not set: simulated tools exist only under `redloop run` or `redloop serve`");
  const headers = key === undefined ? {} : { "idempotency-key": key };
  const content = JSON.stringify(body ?? null);
  const sent = request(root.replace(/\/$/, "") + path, { method: "POST", headers, timeout: timeoutMs ?? 0 });
  sent.on("timeout", () => timeoutMs && sent.destroy(new Error("timed out")));
  const abort = () => sent.destroy(signal?.reason);
  let response, reply;
  try {
    response = await new Promise((resolve, reject) => {
      const listen = () => (signal?.aborted ? abort() : signal?.addEventListener("abort", abort));
      sent
        .on("response", resolve)
        .on("error", reject)
        .end(content, mustArrive ? listen : undefined);
      if (!mustArrive) listen();
    });
    reply = /** @type {any} */ (await json(response));
  } catch (error) {
    const cause = /** @type {NodeJS.ErrnoException} */ (error);
    throw new (cause.code === "ECONNREFUSED" ? NoEffect : UnknownEffect)(`no reply: ${cause.message}`, { cause });
  } finally {
    signal?.removeEventListener("abort", abort);
  }
  if (response.statusCode === 200) return reply;
  const error = new (reply.effect === "none" ? NoEffect : UnknownEffect)(reply.error.message ?? reply.error);
  throw Object.assign(error, { fatal: reply.fatal === true });
}
