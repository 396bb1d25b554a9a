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

export function ownDesign(own: ScenarioFile): Design {
  return { own, controls: UNSET, customModel: null, changes: [] };
}

/**
 * Changes were advice for one design, and lie over the controls. So they survive only a new price or target,
 * and only if they do not set it themselves.
 */
export function withControl(design: Design, name: ControlName, value: string): Design {
  const controls = { ...design.controls, [name]: value };
  if (name === "task") controls.tokens = ""; // Each task has its own usual length.
  const path = name === "price" ? "prices" : name === "tokens" ? "job.target" : "";
  const changes = design.changes.filter((change) => !change.set.some((set) => set.startsWith(path)));
  return { ...design, controls, changes };
}

export function withChange(design: Design, { summary, set }: Change): Design {
  return { ...design, changes: [...design.changes, { summary, set }] };
}
