#!/usr/bin/env node
// Runs the native program for this platform, and passes signals and the exit status through.
import { spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { constants } from "node:os";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

/** @type {NodeJS.Signals[]} */
const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];
const BUILD_IT = "Build one on this machine with packaging/build-plugin, in a checkout of the project.";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  process.stderr.write(`vbcdx-forgejo: ${message}\n`);
  process.exit(1);
}

const platform = `${process.platform}-${process.arch}`;
const native = new URL("../native/", import.meta.url);
const program = fileURLToPath(new URL(`${platform}/vbcdx-forgejo`, native));
if (!existsSync(program)) {
  const built = existsSync(native) ? readdirSync(native).join(", ") : "none";
  fail(`this package has no program for ${platform} (it has: ${built}). ${BUILD_IT}`);
}

const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of FORWARDED) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`the program for ${platform} does not run here (${error.message}). ${BUILD_IT}`));
child.on("exit", (status, signal) => {
  if (signal === null) {
    process.exit(status);
  }
  // Node ignores some signals, and then the shell's number for that death has to do.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
