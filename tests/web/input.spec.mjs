// Files, links and the editor.

import { gunzipSync } from "node:zlib";
import { pageUrl } from "./chromium.mjs";
import { differences, expect, linkWith, native, test } from "./visitor.mjs";

const CONFIG = JSON.stringify({
  model_type: "llama",
  hidden_size: 4096,
  intermediate_size: 14336,
  num_hidden_layers: 32,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  vocab_size: 128256,
});
const LAUNCH = `#!/bin/bash
torchrun --nproc_per_node 8 --nnodes 4 pretrain_gpt.py --num-layers 32 --hidden-size 4096 --num-attention-heads 32 \\
  --seq-length 4096 --max-position-embeddings 4096 --vocab-size 32000 --micro-batch-size 1 --global-batch-size 256 \\
  --train-iters 1000 --tensor-model-parallel-size 2 --bf16 --use-distributed-optimizer
`;
const MARKUP = `</main></script><img src=x onerror=alert(1)>`;

function scenario(name = "Mine") {
  const job = {
    model: "llama3-8b",
    sequence_length: 4096,
    global_batch: 64,
    parallelism: { tensor: 2, zero: 1 },
  };
  return JSON.stringify({ version: 1, name, cluster: { nodes: 2, node: { gpu: "h100-sxm" } }, job }, null, 2);
}

function stateOf(link) {
  return JSON.parse(gunzipSync(Buffer.from(link.split("#1.")[1], "base64url")).toString());
}

test("a dropped config.json becomes the model, and the saved scenario needs no other file", async ({
  visitor,
  page,
}) => {
  await visitor.visit();
  const dataTransfer = await page.evaluateHandle((text) => {
    const dragged = new DataTransfer();
    dragged.items.add(new File([text], "config.json"));
    return dragged;
  }, CONFIG);
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await expect(page.getByText("8,030,261,248 parameters").first()).toBeVisible();
  await expect(visitor.control("Model")).toHaveValue("config.json");
  await visitor.set("GPU count", "64");
  const result = await visitor.result();
  expect(result.model.parameters).toBe(8_030_261_248);
  expect(differences(result, native("run", await visitor.save("Save scenario")))).toEqual([]);
});

test("a launch script runs on the chosen GPU, as Windows saves it too", async ({ visitor, page }) => {
  await visitor.visit();
  await visitor.set("GPU", "b200");
  await visitor.open({ "train.sh": Buffer.from(`\ufeff${LAUNCH.replaceAll("\n", "\r\n")}`, "utf16le") });
  await expect(page.getByText("the files do not say: gpu b200")).toBeVisible();
  const imported = native("import", visitor.write("train.sh", LAUNCH), "--gpu", "b200");
  const wanted = native("run", visitor.write("imported.json", JSON.stringify(imported)));
  expect(differences((await visitor.result()).step, wanted.step)).toEqual([]);
});

test("the controls override an opened scenario as flags do", async ({ visitor }) => {
  await visitor.visit();
  await visitor.open({ "mine.json": scenario() });
  await expect(visitor.control("Task")).toBeDisabled();
  await expect(visitor.control("Storage")).toBeDisabled();
  await visitor.set("GPU count", "32");
  await visitor.set("$ per GPU-hour", "2");
  const wanted = native("run", visitor.write("given.json", scenario()), "--gpus", "32", "--gpu-hour", "2");
  expect(differences(await visitor.result(), wanted)).toEqual([]);
});

test("a bad file is named, and changes nothing", async ({ visitor }) => {
  await visitor.visit();
  const before = await visitor.result();
  for (const [files, message] of [
    [{ "huge.json": Buffer.alloc(20e6, " ") }, /huge.json: too large/],
    [{ "empty.json": "" }, /empty.json/],
    [{ "weights.bin": Buffer.from([0, 1, 2, 255, 0, 0, 7]) }, /weights.bin/],
    [{ "cut.json": scenario().slice(0, 150) }, /cut.json:\d+: not valid JSON/],
    [{ "deep.json": `{"job": ${"[".repeat(200_000)}` }, /deep.json/],
    [{ "typo.json": scenario().replace("tensor", "tensr") }, /typo.json:\d+: .*tensr.*"tensor"/],
    [{ "child.json": '{"extends": "base.json"}' }, /base.json is not found/],
    [{ "a.json": scenario(), "b.json": scenario() }, /one scenario at a time/],
  ]) {
    await visitor.open(files);
    await expect(visitor.alert).toContainText(message);
  }
  expect(await visitor.result()).toEqual(before);
  await expect(visitor.control("GPU count")).toHaveValue("512");
});

test("a broken link says so, and leaves the last good state or the example", async ({ visitor, page }) => {
  await visitor.visit();
  await visitor.set("GPU count", "256");
  const link = await visitor.link();
  const state = stateOf(link);
  const withControl = (change) =>
    linkWith(
      JSON.stringify({
        ...state,
        design: { ...state.design, controls: { ...state.design.controls, ...change } },
      }),
    );
  const broken = [
    [`${pageUrl}#nonsense`, /damaged/],
    [linkWith("[]"), /damaged/],
    [linkWith(JSON.stringify({ ...state, pins: 7 })), /damaged/],
    [linkWith(" ".repeat(2 ** 27)), /more than 16 MiB/],
    [withControl({ model: "gpt-9" }), /gpt-9/],
    [withControl({ network: "carrier-pigeon" }), /carrier-pigeon/],
  ];
  // Past gzip's header, whose date no checksum covers, every cut and every wrong letter must show.
  for (let at = link.indexOf("#") + 20; at < link.length - 2; at += 23) {
    broken.push([link.slice(0, at), /damaged/]);
    broken.push([link.slice(0, at) + (link[at] === "A" ? "B" : "A") + link.slice(at + 1), /damaged/]);
  }
  for (const [url, message] of broken) {
    await page.goto(url);
    await expect(visitor.alert).toContainText(message);
    await expect(page).toHaveURL(link);
    await expect(visitor.control("GPU count")).toHaveValue("256");
    await visitor.press("Dismiss");
  }
  await page.goto("about:blank");
  await visitor.visit(link.slice(0, -9));
  await expect(visitor.alert).toContainText("damaged");
  await expect(page).toHaveTitle(/llama3-70b on 512/);
});

test("a link whose design cannot run keeps its pins", async ({ visitor, page }) => {
  await visitor.visit();
  await visitor.press("Pin to compare");
  const state = stateOf(await visitor.link());
  state.design.controls.gpus = "9";
  await page.goto("about:blank");
  await visitor.visit(linkWith(JSON.stringify(state)));
  await expect(visitor.alert).toContainText("GPU count");
  await expect(page.getByRole("tab", { name: "Compare" })).toContainText("1");
});

test("names from a file or a link stay text", async ({ visitor, page }) => {
  await visitor.visit();
  await visitor.open({ "<img src=x onerror=alert(2)>.json": scenario(MARKUP) });
  await expect(page.locator(".kicker")).toContainText(MARKUP);
  await visitor.press("Pin to compare");
  await visitor.set("GPU", "b200");
  const state = stateOf(await visitor.link());
  state.design.changes = [{ summary: MARKUP, set: [`description=${MARKUP}`] }];
  await visitor.visit(linkWith(JSON.stringify({ ...state, tab: "compare" })));
  await expect(page.locator(".designs tbody th").first()).toContainText(MARKUP);
  await expect(page.getByRole("list", { name: "Applied changes" })).toContainText(MARKUP);
  await expect(page.locator("figure:not(:has(svg))")).toHaveCount(0);
  await expect(page.locator("img")).toHaveCount(0);
});

test("the editor completes a field, marks an error where it is, and keeps it over a reload", async ({
  visitor,
  page,
}) => {
  await visitor.visit();
  await visitor.open({ "mine.json": scenario() });
  const before = await visitor.result();
  await visitor.tab("Scenario");
  await page.locator(".cm-line", { hasText: '"parallelism"' }).click();
  await page.keyboard.press("End");
  await page.keyboard.type('\n"pipel');
  const option = page.getByRole("option", { name: "pipeline", exact: true });
  await expect(page.locator(".cm-completionInfo")).toContainText(/stage/i);
  await option.click();
  await page.keyboard.type("3");
  await expect(page.locator(".cm-line", { hasText: '"pipeline"' })).toHaveText(/^ *"pipeline": 3,$/);
  await expect(visitor.alert).toContainText("does not divide");

  await visitor.editor.fill(scenario().replace('"zero": 1', '"zero": 9'));
  await expect(page.locator(".cm-lintRange-error")).toHaveText(['"zero"', ": ", "9"].join(""));
  expect(await visitor.result()).toEqual(before);
  await visitor.link();
  await page.reload();
  await expect(visitor.editor).toContainText('"zero": 9');
  await expect(visitor.alert).toContainText("job.parallelism.zero");

  await visitor.set("$ per GPU-hour", "2");
  await expect(visitor.editor).toContainText("gpu_hour");
  await visitor.press("Undo");
  await expect(visitor.editor).toContainText('"zero": 9');

  const mended = scenario("Mended").replace('"zero": 1', '"zero": 3');
  await visitor.editor.fill(mended);
  await expect(page).toHaveTitle(/Mended/);
  await expect(page.locator(".cm-lintRange-error")).toHaveCount(0);
  expect(differences(await visitor.result(), native("run", visitor.write("mended.json", mended)))).toEqual(
    [],
  );
});
