// The page's state in its address: JSON, gzipped, in base64url. gzip's checksum finds a damaged link.

import * as v from "valibot";
import { Design } from "./design";

export const TABS = ["answer", "advice", "layout", "sweep", "compare", "scenario"] as const;
export const MOST_PINS = 6;
export const MOST_SWEEP_POINTS = 16;
/** Chromium opens addresses of up to 2 MiB. */
const LONGEST_LINK = 2_000_000;
const MOST_UNPACKED_BYTES = 16 * 2 ** 20;
const PREFIX = "#1.";

export const State = v.object({
  design: Design,
  tab: v.picklist(TABS),
  pins: v.pipe(v.array(v.object({ label: v.string(), design: Design })), v.maxLength(MOST_PINS)),
  /** `over` is a control, or else the path of a field. */
  sweep: v.nullable(
    v.object({ over: v.string(), values: v.pipe(v.array(v.string()), v.maxLength(MOST_SWEEP_POINTS)) }),
  ),
  /** What the editor holds while it does not run. */
  unfinished: v.nullable(v.string()),
});
export type State = v.InferOutput<typeof State>;

export async function linkTo(state: State): Promise<string> {
  const packed = new Blob([JSON.stringify(state)]).stream().pipeThrough(new CompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  if (base64.length > LONGEST_LINK)
    throw new Error(
      "This is too much for a link, so a reload would lose it. Save the scenario, or remove a pin.",
    );
  return PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function stateIn(hash: string): Promise<State> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, next) {
      size += chunk.length;
      if (size > MOST_UNPACKED_BYTES) throw new RangeError();
      next.enqueue(chunk);
    },
  });
  try {
    if (!hash.startsWith(PREFIX)) throw new SyntaxError();
    const binary = atob(hash.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(binary, (letter) => letter.charCodeAt(0))]).stream();
    return v.parse(
      State,
      await new Response(packed.pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit)).json(),
    );
  } catch (cause) {
    const why = size > MOST_UNPACKED_BYTES ? "holds more than 16 MiB" : "is damaged or cut short";
    throw new Error(
      `This link ${why}, so it was not opened. Ask for the whole link, or for the scenario file.`,
      { cause },
    );
  }
}
