import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { CONTROL_NAMES, type ControlName, LABELS } from "../state/controls";
import { type Design, sideEffects, withControl } from "../state/design";
import { MOST_SWEEP_POINTS } from "../state/link";
import type { Answer } from "../state/scenario";
import { show, sweep } from "../state/store";
import { applies, offered } from "./controls";
import { comparing, Designs } from "./designs";
import { Problem } from "./messages";
import { CommandStudy, Study } from "./study";

const ANY_FIELD = "field";

const controlNamed = (over: string): ControlName | undefined => CONTROL_NAMES.find((name) => name === over);

function suggested(over: string, design: Design): string[] {
  const name = controlNamed(over);
  if (!name) return ["job.checkpoint.every=10 min,30 min,1 h,2 h,4 h"];
  if (name === "tokens") return ["500B", "1T", "2T", "4T", "8T"];
  if (name === "price") return ["2", "3", "5", "10"];
  const gpus = Number(design.controls.gpus.replaceAll(",", "")) || 512;
  if (name === "gpus")
    return [1 / 4, 1 / 2, 1, 2, 4]
      .map((factor) => gpus * factor)
      .filter((count) => count % 8 === 0)
      .map(String);
  const all = (offered(name, design) ?? []).map((choice) => choice.value);
  const usual =
    name === "model"
      ? ["llama3-8b", "qwen3-32b", "llama3-70b"]
      : name === "gpu"
        ? ["a100-80gb", "h100-sxm", "h200-sxm", "b200"]
        : all;
  return all.filter((value) => usual.includes(value) || value === design.controls[name]);
}

function SweepForm({ design }: { design: Design }): JSX.Element {
  const [over, setOver] = useState(sweep.value?.over ?? "gpus");
  const [values, setValues] = useState(sweep.value?.values ?? suggested(over, design));
  const [wrong, setWrong] = useState("");
  const name = controlNamed(over);
  const choices = name && offered(name, design);
  const submit = (event: Event): void => {
    event.preventDefault();
    const wanted = name && !choices ? values.flatMap((typed) => typed.split(/,?\s+/)) : values;
    const distinct = [...new Set(wanted.filter(Boolean))];
    const fine = distinct.length >= (name ? 2 : 1) && distinct.length <= MOST_SWEEP_POINTS;
    setWrong(fine ? "" : `Give from 2 to ${MOST_SWEEP_POINTS} values.`);
    if (fine) sweep.value = { over, values: distinct };
  };
  const toggle = (value: string): void => {
    setValues(
      (choices ?? [])
        .map((choice) => choice.value)
        .filter((each) => values.includes(each) !== (each === value)),
    );
  };
  return (
    <section>
      <form class="sweep" onSubmit={submit}>
        <div class="control">
          <label for="over">Vary</label>
          <select
            id="over"
            value={over}
            onChange={({ currentTarget: { value } }) => {
              setOver(value);
              setValues(suggested(value, design));
            }}
          >
            {CONTROL_NAMES.filter((each) => applies(each, design)).map((each) => (
              <option key={each} value={each}>
                {LABELS[each]}
              </option>
            ))}
            <option value={ANY_FIELD}>Any scenario field</option>
          </select>
        </div>
        {choices ? (
          <fieldset>
            <legend>Values</legend>
            {choices.map(({ value, label }) => (
              <label key={value}>
                <input type="checkbox" checked={values.includes(value)} onChange={() => toggle(value)} />{" "}
                {label}
              </label>
            ))}
          </fieldset>
        ) : (
          <div class="control wide">
            <label for="values">{name ? "Values, with spaces between" : "Field and values"}</label>
            <input
              id="values"
              autocomplete="off"
              value={values.join(" ")}
              onInput={({ currentTarget }) => setValues([currentTarget.value])}
            />
          </div>
        )}
        <button class="primary">Run the sweep</button>
      </form>
      {wrong && <Problem message={wrong} />}
    </section>
  );
}

/** Each point is what the control would give, so it gets a layout of its own. */
function ControlSweep({
  design,
  name,
  values,
}: {
  design: Design;
  name: ControlName;
  values: string[];
}): JSX.Element {
  const work = useMemo(() => {
    const labelOf = (value: string): string =>
      offered(name, design)?.find((choice) => choice.value === value)?.label ??
      (name === "gpus"
        ? `${value} GPUs`
        : name === "tokens"
          ? `${value} tokens`
          : `$${value.replace("$", "")} per GPU-hour`);
    return comparing(
      values.map((value) => ({ label: labelOf(value), design: withControl(design, name, value) })),
    );
  }, [design, name, values]);
  const effects = new Set(
    values.flatMap((value) => sideEffects(design, name, withControl(design, name, value))),
  );
  return (
    <Study what="Sweeping" work={work}>
      {(compared) => (
        <>
          {effects.size > 0 && <p class="banner">{[...effects].join(" ")}</p>}
          <Designs
            heading={LABELS[name]}
            compared={compared}
            actions={(row) => (
              <button aria-label={`Use ${row.label}`} onClick={() => void show(row.design)}>
                Use
              </button>
            )}
          />
        </>
      )}
    </Study>
  );
}

export function SweepTab({ shown }: { shown: Answer }): JSX.Element {
  const asked = sweep.value;
  const name = asked && controlNamed(asked.over);
  return (
    <>
      <SweepForm design={shown.design} />
      {asked && !name && (
        <CommandStudy
          what="Sweeping"
          shown={shown}
          command="sweep"
          flag={`--vary=${asked.values.join()}`}
          name="sweep"
        />
      )}
      {asked && name && applies(name, shown.design) && (
        <ControlSweep design={shown.design} name={name} values={asked.values} />
      )}
    </>
  );
}
