import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test as base } from "@playwright/test";
import { pageUrl, root } from "./chromium.mjs";

export { expect };
export const EXAMPLE = ["--model", "llama3-70b", "--gpu", "h100-sxm", "--gpus", "512", "--tokens", "2T"];

/** The JSON that the native program gives. */
export function native(...words) {
  const options = { encoding: "utf8", maxBuffer: 2 ** 28 };
  const { stdout, stderr } = spawnSync(
    resolve(root, "build/clustersim"),
    [...words, "--format", "json"],
    options,
  );
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** Where two JSON values differ: numbers by over a millionth, and all else at all. */
export function differences(ours, theirs, path = "") {
  if (typeof ours === "number" && typeof theirs === "number") {
    // What should be zero is left over from subtracting, and differs in every digit.
    const allowed = 1e-6 * Math.max(Math.abs(ours), Math.abs(theirs)) + 1e-12;
    return Math.abs(ours - theirs) <= allowed ? [] : [`${path}: ${ours} and ${theirs}`];
  }
  if (!ours || !theirs || typeof ours !== "object" || typeof theirs !== "object")
    return ours === theirs ? [] : [`${path}: ${ours} and ${theirs}`];
  const keys = new Set([...Object.keys(ours), ...Object.keys(theirs)]);
  return [...keys].flatMap((key) => differences(ours[key], theirs[key], `${path}.${key}`));
}

export function linkWith(text) {
  return `${pageUrl}#1.${gzipSync(text).toString("base64url")}`;
}

/** Does on the page what a person would. */
class Visitor {
  constructor(page, testInfo) {
    this.page = page;
    this.testInfo = testInfo;
    this.alert = page.getByRole("alert");
    this.summary = page.getByRole("status", { name: "Summary" });
    this.editor = page.getByRole("textbox", { name: "Scenario" });
  }

  control(label) {
    return this.page.getByRole("complementary").getByLabel(label, { exact: true });
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: typeof name === "string" });
  }

  async settled() {
    await this.page.locator("#view[aria-busy=false] > *").first().waitFor();
  }

  async visit(url = pageUrl) {
    await this.page.goto(url);
    await this.settled();
  }

  async set(label, value) {
    const control = this.control(label);
    if ((await control.evaluate((node) => node.tagName)) === "SELECT") {
      await control.selectOption(value);
    } else {
      await control.fill(value);
      await control.press("Enter");
    }
    await this.settled();
  }

  async press(name) {
    await this.button(name).first().click();
    await this.settled();
  }

  async tab(name) {
    await this.page.getByRole("tab", { name }).click();
  }

  /** `files` are paths, or an object of names and contents. */
  async open(files) {
    const inMemory = ([name, content]) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
    await this.page
      .locator("input[type=file]")
      .setInputFiles(Array.isArray(files) ? files : Object.entries(files).map(inMemory));
    await this.settled();
  }

  /** The path of what the button saves. */
  async save(button) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    const path = this.testInfo.outputPath(download.suggestedFilename());
    await download.saveAs(path);
    return path;
  }

  async result() {
    return JSON.parse(readFileSync(await this.save("Save result"), "utf8"));
  }

  /** The address, once it has caught up with the page. */
  async link() {
    await this.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await this.button("Copy link").click();
    await expect(this.page.getByText("Link copied")).toBeVisible();
    const copied = await this.page.evaluate(() => navigator.clipboard.readText());
    await expect(this.page).toHaveURL(copied);
    await this.page.getByRole("status").getByRole("button", { name: "Dismiss" }).click();
    return copied;
  }

  write(name, text) {
    const path = this.testInfo.outputPath(name);
    writeFileSync(path, text);
    return path;
  }
}

/** Every test also holds the page to raising no error and to asking nothing of the network. */
export const test = base.extend({
  visitor: async ({ page, context }, use, testInfo) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
    context.on(
      "request",
      (request) => /^(file|blob|data):/.test(request.url()) || faults.push(request.url()),
    );
    await use(new Visitor(page, testInfo));
    expect(faults).toEqual([]);
  },
});
