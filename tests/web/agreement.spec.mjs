// The page against the native program.

import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { root } from "./chromium.mjs";
import { differences, expect, native, test } from "./visitor.mjs";

function withNamedFiles(path) {
  const named = path.endsWith(".json")
    ? [...readFileSync(path, "utf8").matchAll(/: "([^" ]+\.(?:json|csv))"/g)]
    : [];
  return [path, ...named.flatMap(([, name]) => withNamedFiles(resolve(dirname(path), name)))];
}

const shipped = readdirSync(resolve(root, "scenarios"), { recursive: true }).filter((name) =>
  name.endsWith(".json"),
);

for (const folder of new Set(shipped.map(dirname))) {
  test(`the scenarios in scenarios/${folder} agree within 1e-6`, async ({ visitor, page }) => {
    await visitor.visit();
    for (const name of shipped.filter((each) => dirname(each) === folder)) {
      const path = resolve(root, "scenarios", name);
      await visitor.open(withNamedFiles(path));
      await expect(page.getByText(`Opened ${basename(path)}.`).or(visitor.alert)).toHaveText(/^Opened/);
      const command = (await page.locator("#view > section > pre").count()) ? "storage" : "run";
      expect.soft(differences(await visitor.result(), native(command, path)), name).toEqual([]);
    }
  });
}

test("the comparison finds a difference of two millionths, and a missing field", () => {
  expect(differences({ a: [1, 5], b: "x" }, { a: [1.000002, 5.000001] })).toEqual([
    ".a.0: 1 and 1.000002",
    ".b: x and undefined",
  ]);
});
