// Opens reports in headless Chromium. VSS names the binary, and CHROMIUM the browser if it is not on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const vss = resolve(process.env.VSS ?? join(root, "target/debug/vss"));
const scratch = mkdtempSync(join(tmpdir(), "vss-report-"));
const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(existsSync) });

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/**
 * Runs a command in examples/ and opens its report. Script errors and requests for other files end up in `faults`.
 * @param {string[]} words
 */
async function open(...words) {
  const file = join(scratch, "report.html");
  execFileSync(vss, [...words, "--report", file], { cwd: join(root, "examples") });
  const page = await browser.newPage({ viewport: { width: 1200, height: 1600 }, offline: true });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  return { page, faults };
}

/**
 * The middle of the timeline's lane at `index`.
 * @param {import("playwright-core").Page} page
 * @param {number} index
 */
async function middle(page, index) {
  const box = await page.locator(".lane").nth(index).boundingBox();
  assert.ok(box);
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

test("a run shows the answer, the sensors and a lane for each symbol and transition", async () => {
  const { page, faults } = await open("run", "tester.vss", "tester.csv");
  assert.match(await page.locator(".facts").innerText(), /-6922\.5299/);
  assert.match(await page.locator(".card").first().innerText(), /defects1[\s\S]*50\.5 ± 3\.0/);
  assert.deepEqual(await page.locator(".name").allTextContents(), ["Ok", "Defect", "machine1", "machine2", "surprise"]);
  assert.ok((await page.locator(".net text").allTextContents()).includes("machine2"));
  assert.deepEqual(faults, []);
});

test("hovering gives values, dragging zooms and a double click goes back", async () => {
  const { page, faults } = await open("run", "rental.vss", "rental.csv");
  const drawing = () => page.locator(".timeline g").innerHTML();
  const [whole, { x, y }] = [await drawing(), await middle(page, 2)];
  await page.mouse.move(x, y);
  assert.match(await page.locator(".tooltip").innerText(), /^ordinary_queue at \d+\nexpected: [\d.e-]+$/);
  await page.mouse.down();
  await page.mouse.move(x + 50, y);
  await page.mouse.up();
  await page.mouse.move(x, y);
  assert.match(await page.locator(".tooltip").innerText(), /\nlikeliest path: \d+$/);
  await page.mouse.dblclick(x, y);
  assert.equal(await drawing(), whole);
  assert.deepEqual(faults, []);
});

test("a fit shows its estimates, its profile and the goodness of fit", async () => {
  const { page, faults } = await open("fit", "tester.vss", "tester.csv", "--profile", "p1");
  const headings = await page.locator("h2").allTextContents();
  assert.deepEqual(headings.slice(0, 4), ["Estimates", "Profile likelihood", "Sensors", "Timeline"]);
  assert.ok(headings.includes("Goodness of fit"));
  assert.doesNotMatch((await page.locator(".curve").getAttribute("points")) ?? "NaN", /NaN|inf/);
  assert.deepEqual(faults, []);
});

test("an assessment has a card for each sensor", async () => {
  const { page, faults } = await open("assess", "tester.vss", "--events", "30", "--runs", "3");
  assert.deepEqual(await page.locator(".card h3").allTextContents(), ["defects1", "defects2"]);
  assert.deepEqual(faults, []);
});

test("the page follows a dark scheme on screen, and prints on white", async () => {
  const { page } = await open("compare", "tester.vss", "--trace", "tester.csv");
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await paper(), "rgb(20, 23, 28)");
  await page.emulateMedia({ media: "print" });
  assert.equal(await paper(), "rgb(255, 255, 255)");
});

test("markup in a log stays text, and stamps stay stamps", async () => {
  const [log, id] = [join(scratch, "cases.csv"), "</script><b>bold</b>"];
  const rows = [`${id},2024-05-06 08:00,Door`, `${id},2024-05-06 08:10,Door`];
  writeFileSync(log, ["case,time,symbol", ...rows].join("\n"));
  const { page, faults } = await open("run", "rental.vss", log, "--by", "case", "--start", "2024-05-06 07:40", "--end", "2024-05-06 08:15");
  assert.equal(await page.locator("b").count(), 0);
  assert.ok((await page.locator("h1").innerText()).includes(id));
  assert.ok((await page.locator(".timeline text").allTextContents()).includes("2024-05-06 08:00"));
  assert.deepEqual(faults, []);
});
