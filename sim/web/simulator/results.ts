// The fields of the commands' JSON that the page reads.

export interface Range {
  p10: number | null;
  p50: number | null;
  p90: number | null;
}

export interface Result {
  name: string;
  step: { fits_in_memory: boolean; peak_memory_bytes: number | null } | null;
  run: { wall_time_s: number; mfu: number | null };
  cost: { total: number | null; unpriced: string[] };
  forecast: { wall_time_s: Range | null; cost: Range | null } | null;
}

/** A bill without the GPUs is no cost of the run. */
export function isPriced({ cost }: Result): boolean {
  return cost.total !== null && !cost.unpriced.includes("gpus");
}

export interface Advice {
  changes: {
    summary: string;
    set: string[];
    saves_dollars: number | null;
    saves_s: number;
    unpriced: boolean;
    too_close_to_call: boolean;
  }[];
}

export interface Optimum {
  best: { set: string[]; layout: string } | null;
}

export type Catalog = Record<
  "model" | "gpu" | "prices",
  Record<string, { about: string; value: Record<string, unknown> }>
>;
