#!/usr/bin/env node
// The `hookproof` of the npm package. It runs the native program, which lies in this platform's package.
// It is JavaScript because Yarn starts every package's programs with Node, and only Node can tell where Yarn put one.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const native = `@hookproof/${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(3);
}

/** @returns {string} */
function program() {
  try {
    return require.resolve(`${native}/bin/hookproof`);
  } catch {
    return fail(
      `${native} is not installed. Install hookproof with its optional packages. ` +
        "There are packages for Linux and macOS, on x64 and arm64. On Windows, use WSL 2.",
    );
  }
}

const child = spawn(program(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`cannot start the program of ${native}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
