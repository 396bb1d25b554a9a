import { pathToFileURL } from "node:url";
import { differences, EXAMPLE, expect, native, test } from "./visitor.mjs";

test("it opens on a finished example, which is what the command line answers", async ({ visitor, page }) => {
  await visitor.visit();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("days");
  await expect(visitor.summary).toHaveText(
    /Likely time .* days.*Likely cost \$.*MFU .*%.*Memory per GPU .* GiB/,
  );
  await expect(page.getByRole("heading", { name: "One healthy step" })).toBeVisible();
  await expect(page.locator("figure:not(:has(svg))")).toHaveCount(0);
  expect(await page.locator("figure").count()).toBeGreaterThan(4);
  expect(differences(await visitor.result(), native("run", ...EXAMPLE))).toEqual([]);
});

test("each control has the effect of its flag, and the saved scenario runs to the same answer", async ({
  visitor,
}) => {
  await visitor.visit();
  await visitor.set("Model", "llama3-8b");
  await visitor.set("GPU", "b200");
  await visitor.set("GPU count", "64");
  await visitor.set("Tokens", "300B");
  await visitor.set("$ per GPU-hour", "3.5");
  await visitor.set("Network", "roce-100-1");
  await visitor.set("Storage", "oci-lustre-125");
  const sets = [
    "cluster.fabric.kind=roce",
    "cluster.node.nics.bandwidth=100 Gb/s",
    "storage.shared.prices=oci-lustre-125",
  ];
  const flags = "--model llama3-8b --gpu b200 --gpus 64 --tokens 300B --gpu-hour 3.5".split(" ");
  const written = visitor.write(
    "init.json",
    JSON.stringify(native("init", ...flags, ...sets.flatMap((set) => ["--set", set]))),
  );
  const wanted = native("run", written, "--set", "storage.shared.preset=oci-lustre-125");
  const shown = await visitor.result();
  for (const part of ["step", "run", "cost", "storage", "forecast"])
    expect(differences(shown[part], wanted[part])).toEqual([]);
  expect(differences(shown, native("run", await visitor.save("Save scenario")))).toEqual([]);
});

test("every task, network and storage on offer gives an answer of its own", async ({ visitor }) => {
  await visitor.visit();
  await visitor.set("Model", "llama3-8b");
  await visitor.set("GPU count", "64");
  await visitor.set("Tokens", "50B");
  for (const label of ["Network", "Storage", "Task"]) {
    const values = await visitor
      .control(label)
      .locator("option")
      .evaluateAll((all) => all.map(({ value }) => value));
    const answers = new Set();
    for (const value of values.filter(Boolean)) {
      await visitor.set(label, value);
      await expect(visitor.alert, value).toHaveCount(0);
      const { step, run, cost } = await visitor.result();
      answers.add(JSON.stringify([step, run, cost]));
    }
    expect(answers.size, label).toBe(values.filter(Boolean).length);
    await visitor.set(label, values[0]);
  }
});

test("a wrong value is named, and the last answer stays, in the address too", async ({ visitor, page }) => {
  await visitor.visit();
  const [summary, link] = [await visitor.summary.textContent(), await visitor.link()];
  await visitor.set("GPU count", "500");
  await expect(visitor.alert).toContainText(/GPU count: 500 .* 496 or 504/);
  await expect(visitor.control("GPU count")).toHaveAttribute("aria-invalid", "true");
  await visitor.set("GPU count", "8");
  await expect(visitor.alert).toContainText("memory");
  await expect(visitor.summary).toHaveText(summary);
  await expect(page).toHaveURL(link);
  await visitor.press("Go back to it");
  await expect(visitor.control("GPU count")).toHaveValue("512");
  await expect(visitor.alert).toHaveCount(0);
});

test("a price belongs to its GPU, and a bill without the GPUs is no cost", async ({ visitor, page }) => {
  await visitor.visit();
  await expect(visitor.control("$ per GPU-hour")).toHaveAttribute("placeholder", "10, the list price");
  await visitor.set("$ per GPU-hour", "2");
  expect((await visitor.result()).assumptions.join()).not.toContain("list price");
  await visitor.press("Pin to compare");
  await visitor.set("GPU", "h20");
  await expect(page.getByText("not carried over to another GPU")).toBeVisible();
  await expect(visitor.summary).toContainText("No GPU price");
  await visitor.tab("Compare");
  await expect(page.locator(".designs tbody th")).toHaveText([/\$2 per GPU-hour/, /no price/]);
  await expect(page.locator(".designs [data-name=Cost]").last()).toHaveText("Unknown");
});

test("a click straight after typing acts on what was typed", async ({ visitor, page }) => {
  await visitor.visit();
  await visitor.control("GPU count").fill("256");
  await visitor.press("Pin to compare");
  await visitor.tab("Compare");
  await expect(page.locator(".designs tbody th")).toHaveText([/on 256 h100/]);
});

test("of several quick changes, the last one shows", async ({ visitor }) => {
  await visitor.visit();
  for (const model of ["deepseek-v3", "llama3-405b", "qwen3-8b"])
    await visitor.control("Model").selectOption(model);
  await visitor.settled();
  expect((await visitor.result()).name).toBe("qwen3-8b on 512 h100-sxm");
});

test("the saved report stands alone", async ({ visitor, page }) => {
  await visitor.visit();
  const verdict = await page.getByRole("heading", { level: 1 }).textContent();
  await page.goto(pathToFileURL(await visitor.save("Save report")).href);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(verdict);
  await expect(page.getByRole("heading", { name: "One healthy step" })).toBeVisible();
  await expect(page.locator("figure svg").first()).toBeVisible();
});

test("a change keeps the reader's place in the report", async ({ visitor, page }) => {
  const drawn = async () => {
    await page.locator("article[data-partial=false]").waitFor();
    await expect(page.locator("figure:not(:has(svg))")).toHaveCount(0);
  };
  await visitor.visit();
  await drawn();
  const memory = page.getByRole("heading", { name: "Memory", exact: true });
  await memory.evaluate((node) => node.scrollIntoView({ block: "center" }));
  await page.evaluate(() => {
    window.places = [];
    const note = () => {
      const heading = [...document.querySelectorAll("h2")].find((node) => node.textContent === "Memory");
      window.places.push(heading.getBoundingClientRect().top);
      requestAnimationFrame(note);
    };
    note();
  });
  await visitor.set("$ per GPU-hour", "3");
  await expect(page.getByText("At $3.00 per GPU-hour")).toBeAttached();
  await drawn();
  const places = await page.evaluate(() => window.places);
  expect(Math.max(...places) - Math.min(...places)).toBeLessThan(40);
});

test("the keyboard alone changes the count and reaches every tab", async ({ visitor, page }) => {
  await visitor.visit();
  const tabTo = async (target) => {
    for (let presses = 0; presses < 30; ++presses) {
      if (await target.evaluate((node) => node === document.activeElement)) return;
      await page.keyboard.press("Tab");
    }
    await expect(target).toBeFocused();
  };
  await tabTo(page.getByRole("slider"));
  await page.keyboard.press("ArrowRight");
  await expect(page).toHaveTitle(/on 1,024 h100-sxm/);
  await tabTo(page.getByRole("tab", { name: "Answer" }));
  await page.keyboard.press("ArrowLeft");
  await tabTo(visitor.editor);
  await tabTo(page.getByText("Licences", { exact: true }));
});

test("on a dark phone nothing is wider than the screen, and the answer is in view", async ({
  visitor,
  page,
}) => {
  await page.setViewportSize({ width: 375, height: 700 });
  await page.emulateMedia({ colorScheme: "dark" });
  await visitor.visit();
  await expect(page.locator("body")).toHaveCSS("color-scheme", "dark");
  await expect(visitor.summary).toBeInViewport({ ratio: 1 });
  await visitor.press("Pin to compare");
  await visitor.set("GPU", "b200");
  await page.getByRole("tab", { name: "Answer" }).click();
  await expect(page.getByRole("tab", { name: "Scenario" })).toBeInViewport({ ratio: 0.99 });
  for (const [name, content] of [
    ["Answer", "figure svg"],
    ["Compare", "figure svg"],
    ["Sweep", "form"],
    ["Scenario", ".cm-line"],
  ]) {
    await visitor.tab(name);
    await page.locator(content).first().waitFor();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(375);
  }
});
