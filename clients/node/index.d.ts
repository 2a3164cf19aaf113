/** A tool gave no result. */
export class ToolError extends Error {
  /** The run must end. */
  fatal: boolean;
}

/** The tool failed before its effect, so it is safe to try again. */
export class NoEffect extends ToolError {}

/** The tool may have had its effect. Only a retry with the same idempotency key is safe. */
export class UnknownEffect extends ToolError {}

/** A message from the user. */
export interface Turn {
  prompt: string;
  /** 1 begins a new conversation, and a later one continues it. */
  number: number;
  /** Aborted when the caller cancels. */
  signal: AbortSignal;
}

/** Tells the lab that it sees every tool, so that no tool start counts as zero. `tool` calls this for you. */
export function observeTools(): Promise<void>;

export interface CallOptions {
  /** A repeated idempotency key gets the first result, and has no second effect. */
  key?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** Runs a simulated tool. Rejects with `NoEffect` or `UnknownEffect`. */
export function callTool(name: string, input: unknown, options?: CallOptions): Promise<unknown>;

/**
 * Reports each side of `body` to the lab, which may fail either. The body really runs, and its first argument is the
 * model's input. A simulated hang ends with the `abortSignal` or `signal` of its second argument, or after `timeoutMs`,
 * which stands for a timeout inside the body. Outside the lab, this only calls `body`.
 */
export function tool<Args extends unknown[], Result>(
  name: string,
  body: (...args: Args) => Result,
  options?: { timeoutMs?: number },
): (...args: Args) => Promise<Awaited<Result>>;

/**
 * Serves turns until the lab ends the process. `answer` returns to claim success, and throws to fail.
 * Outside `redloop run`, this answers `prompt` once and prints the answer.
 */
export function worker(answer: (turn: Turn) => unknown, options?: { prompt?: string }): Promise<void>;
