// Users' files, in and out.

import type { Ask } from "../simulator/simulator";
import { type Design, EXAMPLE, ownDesign, type ScenarioFile, withControl } from "./design";
import { fieldsOf, merged } from "./scenario";

/** What is opened must fit in the address. */
export const MOST_FILE_BYTES = 2 ** 20;
const MOST_FILES = 32;
const SCENARIO_KEYS = ["cluster", "job", "jobs", "extends", "storage_load", "model_load"];

export interface Opened {
  design: Design;
  /** What was read and assumed. */
  notes: string;
}

async function textsOf(chosen: File[], ask: Ask): Promise<Record<string, string>> {
  if (chosen.length > MOST_FILES) throw new Error(`Open at most ${MOST_FILES} files at once.`);
  if (chosen.reduce((sum, file) => sum + file.size, 0) > MOST_FILE_BYTES) {
    const names = chosen.map((file) => file.name).join(", ");
    throw new Error(
      `${names}: too large. This page opens up to 1 MiB; the command line takes 64 MiB per file.`,
    );
  }
  const texts = new Map<string, string>();
  for (const file of chosen) {
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name}: cannot be read. Open files, not a folder.`);
    });
    if (texts.has(file.name)) throw new Error(`${file.name}: two files have this name; rename one.`);
    const files = { [file.name]: new Uint8Array(bytes) };
    texts.set(file.name, (await ask({ command: "read", words: ["--", file.name], files })).text);
  }
  return Object.fromEntries(texts);
}

/** A browser gives files without their folders, so a path to one of them becomes its bare name. */
function withoutFolders(text: string, names: string[]): string {
  return text.replace(/"(?:[^"\\\n]|\\.)*"/g, (quoted) => {
    const name = quoted.slice(quoted.lastIndexOf("/") + 1, -1);
    return names.includes(name) ? JSON.stringify(name) : quoted;
  });
}

/** The scenario that no other of the files names, if there is one. */
function scenarioAmong(texts: Record<string, string>): ScenarioFile | undefined {
  const names = Object.keys(texts);
  const all = Object.entries(texts).map(([name, text]) => ({
    name,
    text: withoutFolders(text, names),
    files: {},
  }));
  const isScenario = (file: ScenarioFile): boolean =>
    /\.jsonc?$/i.test(file.name) && SCENARIO_KEYS.some((key) => key in fieldsOf(file));
  const isNamed = (file: ScenarioFile): boolean =>
    all.some((other) => other !== file && other.text.includes(JSON.stringify(file.name)));
  const unnamed = all.filter((file) => !isNamed(file));
  const [top] = unnamed;
  if (unnamed.filter(isScenario).length > 1)
    throw new Error(
      `${unnamed.map((file) => file.name).join(", ")}: open one scenario at a time, and pin each to compare them.`,
    );
  if (!top || unnamed.length > 1 || !isScenario(top)) return undefined;
  return {
    ...top,
    files: Object.fromEntries(all.filter((file) => file !== top).map((file) => [file.name, file.text])),
  };
}

export async function openFiles(chosen: File[], current: Design, ask: Ask): Promise<Opened> {
  const texts = await textsOf(chosen, ask);
  const names = Object.keys(texts);
  const scenario = scenarioAmong(texts);
  if (scenario) {
    const alone = names.length === 1 && !("extends" in fieldsOf(scenario));
    return {
      design: ownDesign(alone ? scenario : await merged(scenario, [], ask)),
      notes: `Opened ${scenario.name}.`,
    };
  }
  const { text, message } = await ask({
    command: "import",
    words: ["--format=json", "--", ...names],
    files: texts,
  });
  const own = { name: "scenario.json", text, files: {} };
  const { cluster, job } = fieldsOf(own) as {
    cluster?: { nodes?: number; node?: { gpu?: unknown } };
    job?: { model?: unknown };
  };
  if (!cluster && !job)
    throw new Error(
      `${names.join(", ")}: holds measurements, which \`clustersim import\` reads on the command line.`,
    );
  // The controls supply what the files leave out.
  const notes = message.replace(/^missing: (cluster|job\.model).*\n?/gm, "");
  if (!cluster && job?.model && Object.keys(job).length === 1) {
    const customModel = { name: names.join(", "), json: JSON.stringify(job.model) };
    return { design: withControl({ ...current, customModel }, "model", customModel.name), notes };
  }
  const design = { ...ownDesign(own), customModel: current.customModel };
  const lacking = { gpu: !cluster?.node?.gpu, gpus: !cluster?.nodes, model: !job?.model };
  const taken = (["gpu", "gpus", "model"] as const).filter((name) => lacking[name]);
  for (const name of taken)
    design.controls = { ...design.controls, [name]: current.controls[name] || EXAMPLE.controls[name] };
  const assumed = taken.map((name) => `${name} ${design.controls[name]}`).join(", ");
  return {
    design,
    notes: assumed ? `${notes.trim()}\nassumed, since the files do not say: ${assumed}` : notes,
  };
}

export function save(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => {
    URL.revokeObjectURL(link.href);
  }, 60_000);
}
