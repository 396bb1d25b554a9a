import packed from "virtual:core-wasm";
import type { Charts, FromWorker, Progress, Reply, Request, ToWorker } from "./messages";
import SimulatorWorker from "./worker?worker&inline";

/** Work that nobody waits for may go on this long, since that is quicker than starting another worker. */
const GRACE_MS = 150;
const REPLIES_KEPT = 48;

async function compile(): Promise<WebAssembly.Module> {
  const bytes = (await fetch(packed)).body?.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(
    new Response(bytes, { headers: { "Content-Type": "application/wasm" } }),
  );
}
export const compiled = compile();

/** The same request always gives the same reply. */
const replies = new Map<string, Reply>();

export interface Waiter {
  signal: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** The program in a worker. It takes one command at a time, and is cancelled by ending the worker. */
export class Simulator {
  private worker: Worker | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  /** `onCharts` gets the reports' scripts, before the first reply. */
  constructor(private onCharts?: (charts: Charts) => void) {}

  /** Throws the command's message if it gives no result. */
  async call(request: Request, waiter: Waiter): Promise<Reply> {
    const binary = Object.values(request.files ?? {}).some((file) => typeof file !== "string");
    const key = binary ? "" : JSON.stringify(request);
    let reply = replies.get(key);
    if (!reply) {
      const turn = this.queue.then(() => replies.get(key) ?? this.send(request, waiter));
      this.queue = turn.catch(() => undefined);
      reply = await turn;
    }
    replies.delete(key);
    if (key) replies.set(key, reply);
    for (const oldest of [...replies.keys()].slice(0, -REPLIES_KEPT)) replies.delete(oldest);
    waiter.signal.throwIfAborted();
    if (reply.exitCode !== 0 && !reply.text) throw new Error(reply.message);
    return reply;
  }

  private async send(request: Request, { signal, onProgress }: Waiter): Promise<Reply> {
    const module = await compiled;
    signal.throwIfAborted();
    if (!this.worker) {
      this.worker = new SimulatorWorker();
      this.worker.postMessage({ module, wantsCharts: Boolean(this.onCharts) } satisfies ToWorker);
    }
    const worker = this.worker;
    let grace: number | undefined;
    const finished = new AbortController();
    return new Promise<Reply>((resolve, reject) => {
      const end = (why: string): void => {
        worker.terminate();
        this.worker = undefined;
        reject(new Error(why));
      };
      const crash = (cause: string): void => {
        end(`The simulator stopped (${cause}). A page has 2 GB of memory; the command line may manage it.`);
      };
      signal.addEventListener(
        "abort",
        () => (grace = window.setTimeout(end, GRACE_MS, "Cancelled.")),
        finished,
      );
      worker.onerror = (event) => {
        crash(event.message);
      };
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if ("reply" in data) resolve(data.reply);
        else if ("crash" in data) crash(data.crash);
        else if ("charts" in data) {
          this.onCharts?.(data.charts);
          this.onCharts = undefined;
        } else if (!signal.aborted) onProgress?.(data.progress);
      };
      worker.postMessage({ request } satisfies ToWorker);
    }).finally(() => {
      finished.abort();
      clearTimeout(grace);
    });
  }
}

/** Runs a command for someone who may cancel it. */
export type Ask = (request: Request) => Promise<Reply>;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
