/** A command as it would be typed, with the files that it may read. */
export interface Request {
  command: string;
  words: string[];
  files?: Record<string, string | Uint8Array>;
  /** The result is wanted as an HTML report and as JSON, not as text. */
  report?: boolean;
}

export interface Reply {
  exitCode: number;
  /** What the command would write to stderr. */
  message: string;
  text: string;
  html: string;
}

export interface Progress {
  things: string;
  done: number;
  all: number;
}

export interface Charts {
  scripts: string;
  licence: string;
}

export type ToWorker = { module: WebAssembly.Module; wantsCharts: boolean } | { request: Request };
export type FromWorker = { charts: Charts } | { progress: Progress } | { reply: Reply } | { crash: string };
