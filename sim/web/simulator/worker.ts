import createCore, { type Core } from "virtual:core";
import type { FromWorker, Reply, Request, ToWorker } from "./messages";

const BETWEEN_PROGRESS_MS = 100;

let started: Promise<Core> | undefined;

function post(message: FromWorker): void {
  postMessage(message);
}

function carryOut(core: Core, { command, words, files = {}, report = false }: Request): Reply {
  let nextProgress = 0;
  const progress = (things: string, done: number, all: number): void => {
    if (performance.now() < nextProgress) return;
    nextProgress = performance.now() + BETWEEN_PROGRESS_MS;
    post({ progress: { things, done, all } });
  };
  const call = new core.Call();
  const first = call.run(
    command,
    report ? ["--format=html", ...words] : words,
    Object.entries(files),
    progress,
  );
  const reply = report && first.text ? { ...call.render("json"), html: first.text } : { ...first, html: "" };
  call.delete();
  return reply;
}

async function handle(message: ToWorker): Promise<void> {
  if ("module" in message) {
    started = new Promise((resolve, reject) => {
      createCore({
        instantiateWasm: (imports, ready) =>
          void WebAssembly.instantiate(message.module, imports).then(ready, reject),
      }).then(resolve, reject);
    });
    const core = await started;
    if (message.wantsCharts) post({ charts: { scripts: core.chartScripts(), licence: core.chartLicence() } });
  } else if (started) {
    post({ reply: carryOut(await started, message.request) });
  }
}

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  handle(data).catch((error: unknown) => {
    post({ crash: String(error) });
  });
};
