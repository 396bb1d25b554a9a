import * as v from "valibot";
import type { ControlName, Controls } from "./controls";

const text = v.string();
const Change = v.object({ summary: text, set: v.array(text) });
const Files = v.record(text, text);

/** The scenario is the user's own file or else what `init` writes, then the controls, then the changes. */
export const Design = v.object({
  own: v.nullable(v.object({ name: text, text, files: Files })),
  controls: v.object({
    task: text,
    model: text,
    gpu: text,
    gpus: text,
    tokens: text,
    price: text,
    network: text,
    storage: text,
  }),
  /** A model read from a config.json. The model control picks it by its name. */
  customModel: v.nullable(v.object({ name: text, json: text })),
  changes: v.array(Change),
});
export type Design = v.InferOutput<typeof Design>;
export type Change = v.InferOutput<typeof Change>;
export type ScenarioFile = NonNullable<Design["own"]>;

const UNSET: Controls = {
  task: "",
  model: "",
  gpu: "",
  gpus: "",
  tokens: "",
  price: "",
  network: "",
  storage: "",
};

export const EXAMPLE: Design = {
  own: null,
  controls: { ...UNSET, task: "pre-train", model: "llama3-70b", gpu: "h100-sxm", gpus: "512", tokens: "2T" },
  customModel: null,
  changes: [],
};

export function sameDesign(one: Design, other: Design): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function ownDesign(own: ScenarioFile): Design {
  return { own, controls: UNSET, customModel: null, changes: [] };
}

const FIELDS_SET: Partial<Record<ControlName, RegExp>> = {
  gpu: /^cluster\.node\.gpu[.=]/,
  gpus: /^cluster\.(nodes|node\.gpus)=/,
  tokens: /^job\.target/,
  price: /^prices/,
  network: /^cluster\.(fabric|node\.nics)/,
  storage: /^storage/,
};

export function overrides(change: Change, name: ControlName): boolean {
  return change.set.some((set) => FIELDS_SET[name]?.test(set));
}

/**
 * Changes were advice for one design, and lie over the controls. So they survive only a new price or target,
 * and only if they do not set it themselves.
 */
export function withControl(design: Design, name: ControlName, value: string): Design {
  const controls = { ...design.controls, [name]: value };
  if (controls.task !== design.controls.task) controls.tokens = ""; // Each task has its own usual length.
  if (controls.gpu !== design.controls.gpu) controls.price = ""; // A quote is for one GPU.
  const survives = (change: Change): boolean =>
    (name === "price" || name === "tokens") && !overrides(change, name);
  return { ...design, controls, changes: design.changes.filter(survives) };
}

/** In words, what else withControl() took from `before`. */
export function sideEffects(before: Design, name: ControlName, after: Design): string[] {
  const cleared = (other: ControlName): boolean =>
    other !== name && before.controls[other] !== "" && after.controls[other] === "";
  return [
    cleared("tokens") && "Another task runs for its own usual length, not for the tokens that you gave.",
    cleared("price") && "The price that you gave is not carried over to another GPU.",
    after.changes.length < before.changes.length &&
      "The changes that you applied were for the earlier design, so they are off.",
  ].filter((effect) => effect !== false);
}

export function withChange(design: Design, { summary, set }: Change): Design {
  return { ...design, changes: [...design.changes, { summary, set }] };
}
