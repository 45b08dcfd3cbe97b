import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const COMMAND = join(ROOT, "node/native/wardian");
export const execute = promisify(execFile);

export function temporaryDirectory(t, files = {}) {
  const directory = mkdtempSync(join(tmpdir(), "wardian-node-"));
  t.after(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}

/** Runs a module in a new process, which must end by itself. */
export async function inNewProcess(source, ...flags) {
  const { stdout } = await execute(process.execPath, [...flags, "--input-type=module", "-e", source], { cwd: ROOT });
  return stdout;
}
