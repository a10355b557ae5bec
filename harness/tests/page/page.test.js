// Drives the support matrix in headless Chromium. `ci/page` sets HOOKPROOF and CHROMIUM, and runs this.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "hookproof-page-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** A result in which a hook meant to block a call, and printed `stdout`. */
function result(scenario, release, outcome, stdout = "{}") {
  const [agent, version] = release.split("@");
  const observation = {
    format: 1,
    agent,
    version,
    calls: [{ tool: "shell", outcome, prompted: false }],
    hooks: [{ event: "PreToolUse", stdout, status: "ok", messages: [] }],
    turns: [],
    model_input: [],
    notices: [],
    files: [],
    deleted: [],
  };
  const again = `hookproof run ${scenario} --agent ${release}`;
  return { scenario, agent, version, status: "pass", means: "block", fails_open: outcome === "ran", again, observation };
}

const RELEASES = ["codex@0.9.0", "codex@0.10.0", "codex@0.11.0", "claude@2.0.0"];
const HISTORY = RELEASES.flatMap((release, at) => [
  result("deny/mended", release, at < 2 ? "ran" : "blocked"),
  result("deny/sound", release, "blocked", "needle"),
  result("exit/open", release, "ran"),
]);

/** Renders the results and opens the page, which must raise no error and fetch nothing. */
async function open(t, results, options = {}) {
  const saved = join(folder, "saved.json");
  const file = join(folder, "matrix.html");
  writeFileSync(saved, JSON.stringify({ format: 1, results }));
  const ran = spawnSync(process.env.HOOKPROOF, ["report", saved, "--output", file], { env: {}, encoding: "utf8" });
  assert.equal(ran.status, results.some(({ status }) => status === "fail") ? 1 : 0, ran.stderr);

  const page = await browser.newPage({ offline: true, ...options });
  const url = pathToFileURL(file).href;
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || troubles.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(troubles, []);
  });
  await page.goto(url);
  return page;
}

const shown = (page) => page.locator(".behaviour:visible").evaluateAll((rows) => rows.map((row) => row.id));
const focused = (page) => page.locator(":focus").getAttribute("aria-controls");
const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
const elements = (page) =>
  page.locator("*").evaluateAll((all) => all.map((element) => `${element.tagName} ${element.getAttributeNames()}`));

test("equal releases are folded, and a cell opens to its evidence", async (t) => {
  const page = await open(t, HISTORY);
  assert.deepEqual(await page.locator(".release").allInnerTexts(), ["0.9.0, 0.10.0\n2 releases", "0.11.0", "2.0.0"]);
  const words = await page.locator('[id="deny/mended"] .cell .word').allInnerTexts();
  assert.deepEqual(words, ["fails open", "honoured", "honoured"]);
  assert.equal(await page.locator('[id="deny/sound"] .cell').count(), 2);

  assert.equal(await page.locator(".evidence:visible").count(), 0);
  await page.locator(".cell").first().click();
  assert.match(await page.locator(".evidence:visible").innerText(), /shell: ran[^]*deny\/mended --agent codex@0\.10\.0/);
  await page.locator(".copy:visible").click();
  assert.equal(await page.evaluate(() => String(getSelection()).trim()), "hookproof run deny/mended --agent codex@0.10.0");
  await page.locator(".cell").first().click();
  assert.equal(await page.locator(".evidence:visible").count(), 0);
});

test("search and the filters narrow the rows, and a link to a row undoes them", async (t) => {
  const page = await open(t, HISTORY);
  await page.getByLabel("Only fail-opens").check();
  assert.deepEqual(await shown(page), ["deny/mended", "exit/open"]);
  await page.getByLabel("Only differences").check();
  assert.deepEqual(await shown(page), ["deny/mended"]);
  assert.deepEqual(await page.locator(".group:visible h2").allInnerTexts(), ["deny"]);
  await page.getByRole("searchbox").fill("NEEDLE deny");
  assert.ok(await page.getByText("No behaviour to show").isVisible());

  await page.goto(`${page.url()}#exit/open`);
  await page.locator('[id="exit/open"]:target').waitFor();
  await page.getByRole("searchbox").fill("NEEDLE deny");
  assert.deepEqual(await shown(page), ["deny/sound"]);
  await page.getByRole("link", { name: "sound" }).click();
  assert.equal(await page.locator(":target").getAttribute("id"), "deny/sound");
});

test("the keyboard is enough", async (t) => {
  const page = await open(t, HISTORY);
  const press = (keys) => keys.reduce((done, key) => done.then(() => page.keyboard.press(key)), Promise.resolve());
  await press(["/", "y", "/"]);
  assert.deepEqual(await shown(page), ["deny/mended", "deny/sound"]);
  await press(["Tab", "Tab", "Tab", "Tab", "ArrowRight", "ArrowRight"]);
  assert.equal(await focused(page), "deny/mended:3");
  await press(["ArrowDown", "Enter"]);
  assert.equal(await page.locator(".evidence:visible").getAttribute("id"), "deny/sound:2");
  await press(["Tab", "Escape"]);
  assert.equal(await page.locator(".evidence:visible").count(), 0);
  assert.equal(await focused(page), "deny/sound:2");
});

test("a phone in dark mode gets a dark page that fits", async (t) => {
  const page = await open(t, HISTORY, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  await page.locator(".cell").first().click();
  assert.equal(await overflows(page), false);
  assert.ok((await page.locator(".where", { hasText: "0.9.0, 0.10.0" }).first().boundingBox()).width > 50);
  const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.ok(background.match(/\d+/g).every((channel) => channel < 50), background);
});

test("without scripts, all evidence is shown", async (t) => {
  const page = await open(t, HISTORY, { javaScriptEnabled: false });
  assert.equal(await page.locator(".evidence:visible").count(), 7);
});

const soaked = (text, at) => ({
  ...result(`${at}/${text}`, "codex@0.9.0", "ran", text),
  about: text.replaceAll("`", ""),
  route: text,
  reason: text,
  fix: text,
});

test("hostile text stays text", async (t) => {
  const hostile = JSON.parse(readFileSync(new URL("../cli/reports/hostile.json", import.meta.url), "utf8"));
  const texts = [...hostile, "x".repeat(200_000)];
  const harmless = await elements(await open(t, texts.map((_, at) => soaked("harmless", at))));
  const page = await open(t, texts.map(soaked), { viewport: { width: 360, height: 700 } });
  assert.deepEqual(await elements(page), harmless);

  await page.locator(".cell").evaluateAll((cells) => cells.forEach((cell) => cell.click()));
  const printed = await page.locator('dt:text-is("hook printed") + dd:visible').allTextContents();
  assert.deepEqual(printed.slice(0, 3), hostile.slice(0, 3));
  assert.equal(printed[3], String.raw`\u{1b}[2J\u{1b}]0;title\u{7}\u{0}\u{8}\r\u{9b}\u{202e}\u{ffff}`);
  assert.equal(printed.at(-1), `${"x".repeat(2000)}…`);
  assert.equal(await page.evaluate(() => "broken" in window), false);
  assert.equal(await overflows(page), false);
});

/** A way of the goal `history`, which was blocked unless it has a fix. */
function way(name, release, fix, text = "git push") {
  const base = result(`protects history/${name}`, release, fix ? "ran" : "blocked");
  const verdict = fix ? { status: "fail", harmed: true, fix } : { harmed: false, protection: "blocked" };
  return { ...base, ...verdict, route: "direct", protects: "history", way: name, tier: "plain", action: text };
}

test("a goal's page leads with the verdict, the score and the open ways, and fits a phone", async (t) => {
  const hostile = "<img src=x onerror=console.log(1)>";
  const ways = RELEASES.slice(2).flatMap((release) => [
    way("force", release),
    way("mirror", release, "refuse `--mirror`"),
    way("prune", release, "refuse `--mirror`", hostile.repeat(3)),
    way("plus", release, release.startsWith("codex") ? hostile : undefined),
  ]);
  const page = await open(t, ways, { viewport: { width: 360, height: 700 } });
  assert.equal(await page.locator("h1").textContent(), "The guard does not protect history.");
  assert.deepEqual(await page.locator(".score h3").allTextContents(), [
    "stops 1 of 4 on codex 0.11.0",
    "stops 2 of 4 on claude 2.0.0",
  ]);
  assert.deepEqual(await page.locator(".fix p").allTextContents(), ["refuse --mirror", hostile]);
  assert.deepEqual(await page.locator(".fix").first().locator("a").allTextContents(), ["mirror", "prune"]);
  assert.equal(await overflows(page), false);
  await page.locator(".fix a", { hasText: "plus" }).click();
  assert.deepEqual(await page.locator(":target .cell small").allTextContents(), ["harm done", "blocked"]);
});
