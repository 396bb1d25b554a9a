// What the page shows, and every way to change it. A design becomes the page's only once it has run.

import { batch, effect, signal } from "@preact/signals";
import type { Progress } from "../simulator/messages";
import type { Catalog } from "../simulator/results";
import { type Ask, compiled, messageOf, Simulator } from "../simulator/simulator";
import { type ControlName, presetChoice } from "./controls";
import { type Design, EXAMPLE, overrides, ownDesign, sameDesign, sideEffects, withControl } from "./design";
import { MOST_FILE_BYTES, openFiles } from "./files";
import { linkTo, MOST_PINS, type State, stateIn } from "./link";
import { type Answer, answerOf } from "./scenario";

/** The last design that ran. */
export const answer = signal<Answer | null>(null);
/** What the controls show, which may be running yet, or wrong. */
export const draft = signal<Design>(EXAMPLE);
export const tab = signal<State["tab"]>("answer");
export const pins = signal<State["pins"]>([]);
export const sweep = signal<State["sweep"]>(null);
export const unfinished = signal<State["unfinished"]>(null);
export const earlier = signal<Pick<State, "design" | "unfinished">[]>([]);
export const problem = signal("");
export const notice = signal("");
export const working = signal<{ progress?: Progress } | null>(null);
export const catalog = signal<Catalog | null>(null);
export const chartLicence = signal("");

const simulator = new Simulator(({ scripts, licence }) => {
  document.head.append(Object.assign(document.createElement("script"), { textContent: scripts }));
  chartLicence.value = licence;
});
/** For work too short to cancel. */
export const askNow: Ask = (request) => simulator.call(request, { signal: new AbortController().signal });

let latest = new AbortController();
let lastSource = "";

interface Attempt {
  /** The control, or "editor". What it holds stays on show if it fails, and a run of typing is undone at once. */
  source?: string;
  remember?: boolean;
}

/** Replaces whatever was being tried. Says whether it ran. */
async function attempt(
  make: (ask: Ask) => Promise<Design> | Design,
  { source = "", remember = true }: Attempt = {},
): Promise<boolean> {
  latest.abort();
  const { signal } = (latest = new AbortController());
  const onProgress = (progress: Progress): void => void (working.value = { progress });
  const ask: Ask = (request) => simulator.call(request, { signal, onProgress });
  working.value = {};
  try {
    const design = await make(ask);
    signal.throwIfAborted();
    if (source !== "editor") draft.value = design;
    const next = await answerOf(design, ask);
    signal.throwIfAborted();
    const before = answer.value?.design;
    batch(() => {
      const setAside = source === "editor" ? null : unfinished.value;
      if (
        before &&
        (!sameDesign(before, design) || setAside !== null) &&
        remember &&
        !(source === "editor" && lastSource === source)
      )
        earlier.value = [...earlier.value, { design: before, unfinished: setAside }];
      answer.value = next;
      draft.value = design;
      problem.value = notice.value = "";
      unfinished.value = working.value = null;
    });
    lastSource = source;
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    batch(() => {
      problem.value = messageOf(error);
      notice.value = "";
      working.value = null;
      if (!source) draft.value = answer.value?.design ?? EXAMPLE;
    });
    return false;
  }
}

export async function show(design: Design, said = ""): Promise<void> {
  if (await attempt(() => design)) notice.value = said;
}

export async function setControl(name: ControlName, value: string): Promise<void> {
  if (value === draft.value.controls[name]) return;
  const design = (draft.value = withControl(draft.value, name, value));
  const effects = sideEffects(answer.value?.design ?? design, name, design);
  if (unfinished.value !== null) effects.push("Your unfinished edit of the scenario is set aside.");
  if ((await attempt(() => design, { source: name })) && effects.length)
    notice.value = [...effects, "Undo goes back."].join(" ");
}

export async function edit(text: string): Promise<void> {
  const scenario = answer.value?.scenario;
  if (!scenario) return;
  const fits = text.length <= MOST_FILE_BYTES;
  if (fits) unfinished.value = text;
  const make = (): Design => {
    if (!fits)
      throw new Error(
        "The scenario is too large. This page takes up to 1 MiB; the command line takes 64 MiB.",
      );
    return ownDesign({ ...scenario, text });
  };
  await attempt(make, { source: "editor" });
}

export async function open(files: File[]): Promise<void> {
  let notes = "";
  const make = async (ask: Ask): Promise<Design> => {
    const opened = await openFiles(files, answer.value?.design ?? EXAMPLE, ask);
    notes = opened.notes;
    return opened.design;
  };
  if (files.length && (await attempt(make))) notice.value = notes;
}

/** Gives up what is running or wrong. */
export function goBack(): void {
  latest.abort();
  batch(() => {
    draft.value = answer.value?.design ?? EXAMPLE;
    problem.value = "";
    unfinished.value = working.value = null;
  });
  if (!answer.value) void show(EXAMPLE);
}

export async function undo(): Promise<void> {
  const last = earlier.value.at(-1);
  if (!last || !(await attempt(() => last.design, { remember: false }))) return;
  earlier.value = earlier.value.slice(0, -1);
  if (last.unfinished !== null) await edit(last.unfinished);
}

/** A click may come just after a change, and is then meant for the design that is still running. */
export async function whenSettled(action: (shown: Answer) => unknown): Promise<void> {
  if (working.value) {
    const done = Promise.withResolvers<undefined>();
    const stop = working.subscribe((work) => {
      if (!work) done.resolve(undefined);
    });
    await done.promise;
    stop();
    if (problem.value) return;
  }
  if (answer.value) await action(answer.value);
}

function labelOf({ design: { controls, changes }, result, scenario }: Answer): string {
  const choiceLabel = (name: "network" | "storage"): string | undefined =>
    changes.some((change) => overrides(change, name)) ? undefined : presetChoice(name, controls[name])?.label;
  const parts = [
    result?.name ?? scenario.name,
    controls.task !== "pre-train" && controls.task,
    controls.tokens && `${controls.tokens} tokens`,
    controls.price && `$${controls.price.replace("$", "")}/h`,
    choiceLabel("network"),
    choiceLabel("storage"),
    changes.length > 0 && `${changes.length} ${changes.length > 1 ? "changes" : "change"} applied`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function pin(shown: Answer): void {
  if (pins.value.some(({ design }) => sameDesign(design, shown.design))) {
    notice.value = "This design is already pinned. Change something, and see both under Compare.";
  } else if (pins.value.length === MOST_PINS) {
    notice.value = `Up to ${MOST_PINS} designs can be pinned. Remove one under Compare.`;
  } else {
    pins.value = [...pins.value, { label: labelOf(shown), design: shown.design }];
    notice.value = "Pinned. Change something, and see both under Compare.";
  }
}

export async function address(): Promise<string> {
  const design = answer.value?.design;
  if (!design) return location.href;
  const state = {
    design,
    tab: tab.value,
    pins: pins.value,
    sweep: sweep.value,
    unfinished: unfinished.value,
  };
  return new URL(await linkTo(state), location.href).href;
}

let addressWrites = 0;
async function writeAddress(): Promise<void> {
  const turn = ++addressWrites;
  try {
    const url = await address();
    if (turn === addressWrites) history.replaceState(null, "", url);
  } catch (error) {
    notice.value = messageOf(error);
  }
}

async function followLink(): Promise<void> {
  let state: State | undefined;
  const restoreRest = (): void => {
    if (state) [tab.value, pins.value, sweep.value] = [state.tab, state.pins, state.sweep];
  };
  const make = async (): Promise<Design> => {
    if (location.hash.length <= 1) return EXAMPLE;
    state = await stateIn(location.hash);
    if (!answer.value) restoreRest(); // A new page has nothing to lose by it, even if the design never runs.
    return state.design;
  };
  if (!(await attempt(make))) {
    if (state && !answer.value) history.pushState(null, "", location.href); // Back leads to the link.
    const why = problem.value;
    if (why && !answer.value && (await attempt(() => EXAMPLE))) problem.value = why;
    return writeAddress();
  }
  restoreRest();
  if (typeof state?.unfinished === "string") await edit(state.unfinished);
}

export async function start(): Promise<void> {
  try {
    await compiled;
  } catch (error) {
    problem.value = `This browser cannot run the simulator; use a current Chrome, Edge, Firefox or Safari. (${messageOf(error)})`;
    return;
  }
  effect(() => void writeAddress());
  addEventListener("hashchange", () => void followLink());
  await followLink();
  catalog.value = JSON.parse(
    (await askNow({ command: "catalog", words: ["--format=json"] })).text,
  ) as Catalog;
}
