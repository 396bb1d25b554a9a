// From a design to the scenario file that the command line would run, and to its answer.

import { findNodeAtLocation, getNodeValue, type Node, parseTree } from "jsonc-parser";
import type { Request } from "../simulator/messages";
import type { Catalog, Result } from "../simulator/results";
import type { Ask } from "../simulator/simulator";
import { type ControlName, FLAGS, presetChoice } from "./controls";
import type { Design, ScenarioFile } from "./design";

export interface Answer {
  design: Design;
  scenario: ScenarioFile;
  /** The command's JSON. */
  json: string;
  /** A scenario with no job is a storage benchmark, whose report is `plain` text. */
  result: Result | null;
  /** The report, but for the charts that need a recording. */
  html: string;
  plain: string;
}

const setFlags = (sets: string[] = []): string[] => sets.map((set) => `--set=${set}`);

function wordsOf({ controls, customModel }: Design, names: ControlName[]): string[] {
  return names.flatMap((name) => {
    const value = controls[name].trim();
    if (name === "network" || name === "storage") return setFlags(presetChoice(name, value)?.sets);
    if (name === "model" && value === customModel?.name)
      return setFlags(["job.model=null", `job.model=${customModel.json}`]);
    return value ? [`${FLAGS[name] ?? ""}=${value}`] : [];
  });
}

export function onScenario(
  command: string,
  { name, text, files }: ScenarioFile,
  words: string[] = [],
): Request {
  return { command, words: [...words, "--", name], files: { ...files, [name]: text } };
}

/** One file with `words` and all that it extends merged in, and the other files that it still names. */
export async function merged(scenario: ScenarioFile, words: string[], ask: Ask): Promise<ScenarioFile> {
  let { text } = await ask(onScenario("merge", scenario, words));
  const files: ScenarioFile["files"] = {};
  for (const [name, content] of Object.entries(scenario.files)) {
    // Merging makes paths absolute, and the saved file must find its companions beside it.
    text = text.replaceAll(JSON.stringify(`/${name}`), () => JSON.stringify(name));
    if (text.includes(JSON.stringify(name))) files[name] = content;
  }
  return { name: scenario.name, text, files };
}

/** As much as can be made out of a text. It is the simulator that says what is wrong with one. */
export function treeOf(text: string): Node | undefined {
  try {
    return parseTree(text);
  } catch {
    return undefined; // It is nested too deeply.
  }
}

export function fieldsOf(scenario: ScenarioFile): Record<string, unknown> {
  const tree = treeOf(scenario.text);
  return tree?.type === "object" ? (getNodeValue(tree) as Record<string, unknown>) : {};
}

export function valueAt({ text }: ScenarioFile, path: string): string | number | undefined {
  const tree = treeOf(text);
  return (tree && findNodeAtLocation(tree, path.split("."))?.value) as string | number | undefined;
}

/** The price per GPU-hour that it gives, or that its preset does. */
export function priceOf(scenario: ScenarioFile, catalog: Catalog | null): number | undefined {
  const preset = valueAt(scenario, "prices") ?? valueAt(scenario, "prices.preset") ?? "";
  const price = valueAt(scenario, "prices.gpu_hour") ?? catalog?.prices[preset]?.value.gpu_hour;
  return typeof price === "number" ? price : undefined;
}

export async function scenarioOf(design: Design, ask: Ask): Promise<ScenarioFile> {
  // No layout depends on the price or the storage, so changing those repeats no search.
  const early: ControlName[] = ["task", "model", "gpu", "gpus", "tokens", "network"];
  const late: ControlName[] = ["price", "storage"];
  let scenario = design.own;
  if (!scenario) {
    const { text } = await ask({ command: "init", words: wordsOf(design, early) });
    scenario = { name: "scenario.json", text, files: {} };
  }
  const words = [
    ...wordsOf(design, design.own ? [...early, ...late] : late),
    ...setFlags(design.changes.flatMap((change) => change.set)),
  ];
  return design.own && !words.length ? scenario : merged(scenario, words, ask);
}

export async function answerOf(design: Design, ask: Ask): Promise<Answer> {
  const scenario = await scenarioOf(design, ask);
  const fields = fieldsOf(scenario);
  if (!fields.job && !fields.jobs && (fields.storage_load ?? fields.model_load)) {
    const plain = (await ask(onScenario("storage", scenario))).text;
    const json = (await ask(onScenario("storage", scenario, ["--format=json"]))).text;
    return { design, scenario, json, result: null, html: "", plain };
  }
  const { text, html } = await ask({ ...onScenario("run-unrecorded", scenario), report: true });
  return { design, scenario, json: text, result: JSON.parse(text) as Result, html, plain: "" };
}
