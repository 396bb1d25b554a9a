import type { Catalog } from "../simulator/results";

export const CONTROL_NAMES = [
  "task",
  "model",
  "gpu",
  "gpus",
  "tokens",
  "price",
  "network",
  "storage",
] as const;
export type ControlName = (typeof CONTROL_NAMES)[number];
/** An empty one leaves the matter to the scenario, or to `init`. */
export type Controls = Record<ControlName, string>;

export const LABELS: Record<ControlName, string> = {
  task: "Task",
  model: "Model",
  gpu: "GPU",
  gpus: "GPU count",
  tokens: "Tokens",
  price: "$ per GPU-hour",
  network: "Network",
  storage: "Storage",
};

export const FLAGS: Partial<Record<ControlName, string>> = {
  task: "--task",
  model: "--model",
  gpu: "--gpu",
  gpus: "--gpus",
  tokens: "--tokens",
  price: "--gpu-hour",
};

export interface Choice {
  value: string;
  label: string;
  sets?: string[];
}

function network(kind: string, name: string, gigabits: number, oversubscription = 1): Choice {
  const thinned = oversubscription > 1 ? `, ${oversubscription}:1 oversubscribed` : "";
  return {
    value: `${kind}-${gigabits}-${oversubscription}`,
    label: `${name}, ${gigabits} Gb/s${thinned}`,
    sets: [
      `cluster.fabric.kind=${kind}`,
      `cluster.fabric.oversubscription=${oversubscription}`,
      `cluster.node.nics.bandwidth=${gigabits} Gb/s`,
    ],
  };
}

/** Replaces the tier that `init` writes, and keeps its capacity. The catalog has no tariff for some. */
function storage(preset: string, label: string, priced: boolean): Choice {
  const sets = [`storage.shared.preset=${preset}`, "storage.shared.prices=null"];
  return { value: preset, label, sets: priced ? [...sets, `storage.shared.prices=${preset}`] : sets };
}

const FIXED_CHOICES = {
  task: [
    { value: "pre-train", label: "Pre-training" },
    { value: "fine-tune", label: "Fine-tuning (LoRA)" },
    { value: "rl", label: "Reinforcement learning" },
  ],
  network: [
    network("infiniband", "InfiniBand", 800),
    network("infiniband", "InfiniBand", 400),
    network("infiniband", "InfiniBand", 200),
    network("roce", "RoCE", 400),
    network("roce", "RoCE", 400, 4),
    network("roce", "RoCE", 200),
    network("roce", "RoCE", 100),
    network("efa", "EFA", 400),
    network("ethernet", "TCP", 100),
    network("ethernet", "TCP", 25),
  ],
  storage: [
    storage("oci-lustre-1000", "Lustre, 1000 MB/s per TB", true),
    storage("oci-lustre-500", "Lustre, 500 MB/s per TB", true),
    storage("oci-lustre-125", "Lustre, 125 MB/s per TB", true),
    storage("oci-object", "OCI Object Storage", true),
    storage("s3", "Amazon S3 (not priced)", false),
    storage("on-prem-nas", "One NFS filer (not priced)", false),
  ],
} satisfies Partial<Record<ControlName, Choice[]>>;

export function presetChoice(name: "network" | "storage", value: string): Choice | undefined {
  const found = FIXED_CHOICES[name].find((choice) => choice.value === value);
  if (value && !found) throw new Error(`${LABELS[name]}: "${value}" is not one of the choices.`);
  return found;
}

/** What a control offers, or null if its value is typed. */
export function choicesOf(name: ControlName, catalog: Catalog | null): Choice[] | null {
  if (name === "gpus" || name === "tokens" || name === "price") return null;
  if (name !== "model" && name !== "gpu") return FIXED_CHOICES[name];
  // Vision and emulated models have no tokens.
  const presets = Object.entries(catalog?.[name] ?? {}).filter(
    ([, { value }]) => !value.vision && !value.step_time,
  );
  return presets.map(([preset]) => ({ value: preset, label: preset }));
}

/** The simulator's messages name flags, which are controls here. */
export function inPageWords(message: string): string {
  return message.replace(/--[a-z-]+/g, (flag) => {
    const name = CONTROL_NAMES.find((control) => FLAGS[control] === flag);
    return name ? LABELS[name] : flag;
  });
}
