// What core.cpp binds, and what the reports' scripts define.

declare module "virtual:core" {
  export interface Output {
    text: string;
    message: string;
    exitCode: number;
  }
  export interface Call {
    run(
      command: string,
      words: string[],
      files: [string, string | Uint8Array][],
      progress: (things: string, done: number, all: number) => void,
    ): Output;
    render(format: string): Output;
    delete(): void;
  }
  export interface Core {
    Call: new () => Call;
    chartScripts(): string;
    chartLicence(): string;
  }
  export default function createCore(options: {
    instantiateWasm(imports: WebAssembly.Imports, ready: (instance: WebAssembly.Instance) => void): void;
  }): Promise<Core>;
}

declare module "virtual:core-wasm" {
  const url: string;
  export default url;
}

declare function draw(figure: HTMLElement): void;
declare function readable(unit: "seconds" | "dollars" | "share" | "memory" | "count", value: number): string;
declare const echarts: { getInstanceByDom(node: Element): { dispose(): void } | undefined } | undefined;
