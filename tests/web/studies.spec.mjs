import { differences, expect, native, test } from "./visitor.mjs";

test.beforeEach(async ({ visitor }) => {
  await visitor.visit();
  await visitor.set("Model", "llama3-8b");
  await visitor.set("GPU count", "64");
});

test("advice applies with a click, and can be undone", async ({ visitor, page }) => {
  const before = await visitor.result();
  const saved = visitor.write(
    "before.json",
    JSON.stringify(native("resolve", await visitor.save("Save scenario"))),
  );
  const [best] = native("advise", await visitor.save("Save scenario")).changes;
  await visitor.tab("Advice");
  await visitor.press(`Apply: ${best.summary}`);
  await expect(page.getByRole("list", { name: "Applied changes" })).toContainText(best.summary);
  const wanted = native("run", saved, ...best.set.flatMap((set) => ["--set", set]));
  const after = await visitor.result();
  expect(differences(after.run, wanted.run)).toEqual([]);
  expect(after.run).not.toEqual(before.run);
  await visitor.press("Undo");
  expect(await visitor.result()).toEqual(before);
});

test("the best layout is the command line's, and gives way to a control", async ({ visitor, page }) => {
  await visitor.set("Model", "llama3-70b");
  await visitor.set("Tokens", "100B");
  const { best } = native("optimize", await visitor.save("Save scenario"));
  await visitor.tab("Layout");
  await visitor.press(`Apply: Layout: ${best.layout}`);
  expect(differences((await visitor.result()).step.time_s, best.step_time_s)).toEqual([]);
  await visitor.tab("Answer");
  await visitor.set("$ per GPU-hour", "2");
  await expect(page.getByRole("list", { name: "Applied changes" })).toBeVisible();
  await visitor.set("GPU count", "128");
  await expect(page.getByText("were for the earlier design")).toBeVisible();
  await expect(page.getByRole("list", { name: "Applied changes" })).toHaveCount(0);
});

test("a control says when advice overrides it", async ({ visitor, page }) => {
  await visitor.set("Network", "ethernet-25-1");
  await visitor.tab("Advice");
  await visitor.press(/^Apply: .*NICs/);
  await expect(page.locator(".control.network")).toContainText("overrides this");
});

test("a long study shows progress, leaves the controls working, and can be cancelled", async ({
  visitor,
  page,
}) => {
  await visitor.tab("Sweep");
  await page.getByLabel("Vary").selectOption("field");
  await page.getByLabel("Field and values").fill("job.global_batch=64..128000:64");
  await visitor.button("Run the sweep").click();
  const bar = page.getByRole("progressbar", { name: "Sweeping" });
  await expect.poll(() => bar.evaluate((node) => node.value)).toBeGreaterThan(1);
  await visitor.set("GPU", "b200");
  await expect(page).toHaveTitle(/b200/);
  await expect.poll(() => bar.evaluate((node) => node.value)).toBeGreaterThan(1);
  const sweeping = page.workers().at(-1);
  await page.getByRole("tabpanel").getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("Cancelled.")).toBeVisible();
  await expect.poll(() => page.workers().includes(sweeping)).toBe(false);
  await page.getByLabel("Field and values").fill("job.checkpoint.every=10 min,1 h");
  await visitor.button("Run the sweep").click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("job.checkpoint.every");
});

test("a swept control lays each point out afresh, and says why one cannot run", async ({ visitor, page }) => {
  await visitor.tab("Sweep");
  await page.getByLabel("Values").fill("32, 100 1,024");
  await visitor.button("Run the sweep").click();
  await expect(page.locator(".designs tbody th")).toHaveText([/^32 GPUs/, "100 GPUs", /^1,024 GPUs/]);
  await expect(page.locator(".designs tbody tr").nth(1)).toContainText("96 or 104");
  const wanted = native("run", ..."--model llama3-8b --gpu h100-sxm --gpus 1024 --tokens 2T".split(" "));
  const mfu = parseFloat(await page.locator(".designs [data-name=MFU]").last().textContent());
  expect(Math.abs(mfu - 100 * wanted.run.mfu)).toBeLessThan(0.051);
  await visitor.press("Use 1,024 GPUs");
  expect(differences(await visitor.result(), wanted)).toEqual([]);
});

test("pins stand side by side, and a reload loses nothing", async ({ visitor, page }) => {
  await visitor.set("$ per GPU-hour", "2");
  await visitor.press("Pin to compare");
  await visitor.set("$ per GPU-hour", "4");
  await visitor.press("Pin to compare");
  await visitor.set("GPU", "b200");
  await visitor.tab("Compare");
  const rows = page.locator(".designs tbody tr");
  await expect(rows).toHaveText([/^A: .*\$2\/h/, /^B: .*\$4\/h/, /^The current design/]);
  const [table, result] = [await rows.allTextContents(), await visitor.result()];
  const [cheap, dear] = await page
    .locator(".designs [data-name=Cost] .bar")
    .evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.width)));
  expect(dear / cheap).toBeCloseTo(2, 0);
  await visitor.link();
  await page.reload();
  await expect(rows).toHaveText(table);
  expect(await visitor.result()).toEqual(result);
  await visitor.press(/^Use A/);
  await expect(visitor.control("GPU")).toHaveValue("h100-sxm");
  await visitor.press(/^Unpin B/);
  await expect(rows).toHaveCount(1);
});
