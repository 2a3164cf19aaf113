// Starts `redloop serve` for each check.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

const SCRIPT = readFileSync("../script.toml", "utf8");

/** Starts a server with at most one fault, and returns its URL. */
export async function serve(test: TestContext, fault?: string, details = 'at = "call"'): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "redloop-sdks-"));
  const scenario = join(folder, "scenario.toml");
  writeFileSync(scenario, SCRIPT + (fault ? `[[faults]]\nkind = "${fault}"\n${details}` : ""));
  assert.ok(process.env.REDLOOP_BIN);
  const server = spawn(process.env.REDLOOP_BIN, ["serve", scenario, "--port", "0"]);
  test.after(() => {
    server.kill("SIGKILL");
    rmSync(folder, { recursive: true });
  });
  for await (const url of createInterface(server.stdout)) return url;
  throw new Error(`redloop serve did not start: ${await server.stderr.toArray()}`);
}
