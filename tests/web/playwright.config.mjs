import { defineConfig } from "@playwright/test";
import { launchOptions } from "./chromium.mjs";

export default defineConfig({
  outputDir: "../../build-web/test-results",
  reporter: "list",
  fullyParallel: true,
  workers: "100%",
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: { launchOptions, viewport: { width: 1360, height: 900 } },
});
