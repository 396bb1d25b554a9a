import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isPriced } from "../simulator/results";
import { type Choice, choicesOf, CONTROL_NAMES, type ControlName, FLAGS, LABELS } from "../state/controls";
import { type Design, EXAMPLE, overrides } from "../state/design";
import { fieldsOf, priceOf, valueAt } from "../state/scenario";
import { answer, catalog, draft, pin, problem, setControl, show, whenSettled } from "../state/store";

/** Typing "1024" should not run 1, 10 and 102 GPUs. */
const TYPING_PAUSE_MS = 450;

const USUAL: Partial<Record<ControlName, string>> = {
  tokens: "Usual for the task",
  price: "List price",
  network: "As in the usual server",
  storage: "Lustre, sized to the job",
};

export function offered(name: ControlName, { customModel }: Design): Choice[] | null {
  const choices = choicesOf(name, catalog.value);
  const custom =
    name === "model" && customModel ? [{ value: customModel.name, label: customModel.name }] : [];
  return choices && [...custom, ...choices];
}

/** A user's own scenario says its task, and has no one tier to swap unless it is as `init` wrote it. */
export function applies(name: ControlName, { own }: Design): boolean {
  if (!own || name !== "storage") return !own || name !== "task";
  const { storage } = fieldsOf(own) as { storage?: { shared?: Record<string, unknown> | null } | null };
  return (
    Object.keys(storage?.shared ?? {})
      .sort()
      .join() === "capacity,preset,prices"
  );
}

const PATHS: Partial<Record<ControlName, string>> = {
  model: "job.model",
  gpu: "cluster.node.gpu",
  gpus: "cluster.nodes",
  tokens: "job.target.tokens",
};

/** What a control shows while it leaves the matter to the scenario, or to `init`. */
function whenEmpty(name: ControlName, { own, controls }: Design): string | undefined {
  const shown = answer.value;
  if (name === "price" && shown && !controls.price && !shown.design.controls.price) {
    const price = priceOf(shown.scenario, catalog.value);
    if (price !== undefined) return `${price}, ${own ? "as written" : "the list price"}`;
    if (shown.result && !isPriced(shown.result)) return "Enter a price";
  }
  if (!own) return USUAL[name];
  const value = valueAt(own, PATHS[name] ?? "");
  return value ? `${value}${name === "gpus" ? " nodes" : ""}, as written` : "As written";
}

function Typed({
  name,
  placeholder,
  invalid,
}: {
  name: ControlName;
  placeholder: string;
  invalid: boolean;
}): JSX.Element {
  const design = draft.value;
  const [typed, setTyped] = useState<string | null>(null);
  const pause = useRef(0);
  useEffect(() => () => clearTimeout(pause.current), []);
  const commit = (text: string): void => {
    clearTimeout(pause.current);
    void setControl(name, text);
    setTyped(null);
  };
  return (
    <input
      id={name}
      value={typed ?? design.controls[name]}
      placeholder={placeholder}
      aria-invalid={invalid}
      autocomplete="off"
      maxLength={40}
      inputMode={name === "tokens" ? "text" : "decimal"}
      onInput={({ currentTarget: { value } }) => {
        setTyped(value);
        clearTimeout(pause.current);
        pause.current = window.setTimeout(commit, TYPING_PAUSE_MS, value);
      }}
      onChange={({ currentTarget }) => commit(currentTarget.value)}
    />
  );
}

function CountSlider(): JSX.Element {
  const gpus = Number(draft.value.controls.gpus.replaceAll(",", "")) || 8;
  return (
    <input
      type="range"
      aria-label="Halve or double the GPUs"
      aria-valuetext={`${gpus} GPUs`}
      min={3}
      max={17}
      value={Math.round(Math.log2(gpus))}
      onInput={({ currentTarget }) => void setControl("gpus", String(2 ** currentTarget.valueAsNumber))}
    />
  );
}

function Control({ name }: { name: ControlName }): JSX.Element {
  const design = draft.value;
  const value = design.controls[name];
  const empty = whenEmpty(name, design);
  const invalid = problem.value
    .split("\n")
    .some((line) => line.startsWith(`${FLAGS[name] ?? LABELS[name]}:`));
  const choices = offered(name, design);
  const about = name === "model" || name === "gpu" ? catalog.value?.[name][value]?.about : undefined;
  return (
    <div class={`control ${name}`}>
      <label for={name}>{LABELS[name]}</label>
      {choices ? (
        <select
          id={name}
          value={value}
          disabled={!applies(name, design)}
          aria-invalid={invalid}
          onChange={({ currentTarget }) => void setControl(name, currentTarget.value)}
        >
          {empty && <option value="">{empty}</option>}
          {value && !choices.some((choice) => choice.value === value) && (
            <option value={value}>{value}</option>
          )}
          {choices.map((choice) => (
            <option key={choice.value} value={choice.value}>
              {choice.label}
            </option>
          ))}
        </select>
      ) : (
        <Typed name={name} placeholder={empty ?? ""} invalid={invalid} />
      )}
      {name === "gpus" && !design.own && <CountSlider />}
      {design.changes.some((change) => overrides(change, name)) && (
        <p class="overridden">An applied change overrides this.</p>
      )}
      {about && <small>{about}</small>}
    </div>
  );
}

export function Controls(): JSX.Element {
  const design = draft.value;
  const without = (index: number): Design => ({
    ...design,
    changes: design.changes.filter((_, at) => at !== index),
  });
  return (
    <aside aria-label="Design">
      {design.own && (
        <p class="own">
          Running <b>{design.own.name}</b>. The controls override it, and keep its parallel layout.{" "}
          <button class="link" onClick={() => void show(EXAMPLE)}>
            Start over
          </button>
        </p>
      )}
      <div class="controls">
        {CONTROL_NAMES.map((name) => (
          <Control key={name} name={name} />
        ))}
      </div>
      {design.changes.length > 0 && (
        <ul class="applied" aria-label="Applied changes">
          {design.changes.map(({ summary }, index) => (
            <li key={index}>
              <span>{summary}</span>
              <button
                class="link"
                aria-label={`Remove: ${summary}`}
                onClick={() => void show(without(index))}
              >
                Remove
              </button>
            </li>
          ))}
        </ul>
      )}
      <button class="primary" disabled={!answer.value?.result} onClick={() => void whenSettled(pin)}>
        Pin to compare
      </button>
    </aside>
  );
}
