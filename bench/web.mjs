// The page's size, and how soon it answers, for a 70B on 512 GPUs. Each visit starts a new browser.

import { statSync } from "node:fs";
import { chromium } from "@playwright/test";
import { launchOptions, pageFile, pageUrl } from "../tests/web/chromium.mjs";

const VISITS = 5;

/** Each is a design that the page has not seen, so that no kept reply helps. */
const CHANGES = [
  ["price", "2.5"],
  ["storage", "oci-lustre-125"],
  ["tokens", "3T"],
  ["network", "roce-200-1"],
  ["gpu", "h200-sxm"],
  ["model", "qwen2.5-72b"],
  ["gpus", "1024"],
];

/** Runs in the page. `painted()` gives the time of the first frame that shows the next answer. */
function instrument() {
  window.longestTask = 0;
  new PerformanceObserver((tasks) => {
    for (const { duration } of tasks.getEntries())
      window.longestTask = Math.max(window.longestTask, duration);
  }).observe({ type: "longtask" });
  window.painted = () =>
    new Promise((resolve) => {
      const observer = new MutationObserver((changes) => {
        if (
          !changes.some(({ addedNodes }) =>
            [...addedNodes].some((node) => node.className === "tiles" || node.querySelector?.(".tiles")),
          )
        )
          return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      });
      observer.observe(document, { childList: true, subtree: true });
    });
  window.firstAnswer = window.painted();
}

async function change([id, value]) {
  const [start, shown] = [performance.now(), window.painted()];
  Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("change", { bubbles: true }));
  const answer = (await shown) - start;
  while (document.querySelector("[data-partial=true], figure:not(:has(svg))"))
    await new Promise(requestAnimationFrame);
  return [answer, performance.now() - start];
}

async function visit() {
  const browser = await chromium.launch(launchOptions);
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  await page.addInitScript(instrument);
  await page.goto(pageUrl);
  const times = { "First answer": await page.evaluate(() => window.firstAnswer) };
  const lastCharts = [];
  for (const control of CHANGES) {
    await page.waitForTimeout(1500); // A person reads the answer first.
    const [answer, lastChart] = await page.evaluate(change, control);
    times[`Changing ${control[0]}`] = answer;
    lastCharts.push(lastChart);
  }
  times["The last chart after a change"] = Math.max(...lastCharts);
  times["Longest task while loading and changing"] = await page.evaluate(() => window.longestTask);
  await page.waitForTimeout(1500);
  await page.evaluate(() => (window.longestTask = 0));
  const start = performance.now();
  await page.getByRole("tab", { name: "Advice" }).click();
  await page.getByRole("button", { name: "Save this report" }).waitFor({ timeout: 120_000 });
  times.Advice = performance.now() - start;
  times["Longest task during advice"] = await page.evaluate(() => window.longestTask);
  await browser.close();
  return times;
}

const visits = [];
while (visits.length < VISITS) visits.push(await visit());
console.log(
  `The file is ${(statSync(pageFile).size / 1e6).toFixed(2)} MB. Milliseconds, over ${VISITS} visits:\n`,
);
console.log("| | Median | Worst |\n| --- | --- | --- |");
for (const name of Object.keys(visits[0])) {
  const sorted = visits.map((times) => Math.round(times[name])).sort((a, b) => a - b);
  console.log(`| ${name} | ${sorted[Math.floor(VISITS / 2)]} | ${sorted.at(-1)} |`);
}
