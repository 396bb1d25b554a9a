import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";
import { viteSingleFile } from "vite-plugin-singlefile";

const built = resolve(import.meta.dirname, "../../build-web");
const licences = "licences.md";

/** `virtual:core-wasm` is the simulator, gzipped, as a data URL. */
const packedSimulator: Plugin = {
  name: "packed-simulator",
  resolveId: (id) => (id === "virtual:core-wasm" ? `\0${id}` : null),
  load(id) {
    if (id !== "\0virtual:core-wasm") return null;
    const packed = gzipSync(readFileSync(resolve(built, "core.wasm")), { level: 9 });
    return `export default "data:application/gzip;base64,${packed.toString("base64")}"`;
  },
};

/** The page travels alone, so it takes its libraries' licences along, and the program's name. */
const oneFile: Plugin = {
  name: "one-file",
  enforce: "post",
  generateBundle: {
    order: "post",
    handler(_options, bundle) {
      const [page, notices] = [bundle["index.html"], bundle[licences]];
      if (page?.type !== "asset" || notices?.type !== "asset")
        this.error("the page or the licences are missing");
      const text = String(notices.source).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
      const source = String(page.source).replace('<template id="licences">', (tag) => tag + text);
      for (const name of Object.keys(bundle)) Reflect.deleteProperty(bundle, name);
      this.emitFile({ type: "asset", fileName: "clustersim.html", source });
    },
  },
};

export default defineConfig({
  root: import.meta.dirname,
  logLevel: "warn",
  resolve: { alias: { "virtual:core": resolve(built, "core.js") } },
  plugins: [packedSimulator, viteSingleFile({ deleteInlinedFiles: false }), oneFile],
  build: { outDir: built, emptyOutDir: false, modulePreload: false, license: { fileName: licences } },
});
