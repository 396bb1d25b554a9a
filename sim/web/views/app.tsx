import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isPriced, type Result } from "../simulator/results";
import { messageOf } from "../simulator/simulator";
import { save } from "../state/files";
import { TABS } from "../state/link";
import type { Answer } from "../state/scenario";
import {
  address,
  answer,
  chartLicence,
  earlier,
  notice,
  open,
  pins,
  tab,
  undo,
  whenSettled,
  working,
} from "../state/store";
import { AdviceTab, LayoutTab } from "./advice";
import { AnswerTab, reportToSave } from "./answer";
import { CompareTab } from "./compare";
import { Controls } from "./controls";
import { ScenarioTab } from "./editor";
import { Messages } from "./messages";
import { SweepTab } from "./sweep";

const VIEWS: Record<(typeof TABS)[number], [string, (props: { shown: Answer }) => JSX.Element]> = {
  answer: ["Answer", AnswerTab],
  advice: ["Advice", AdviceTab],
  layout: ["Layout", LayoutTab],
  sweep: ["Sweep", SweepTab],
  compare: ["Compare", CompareTab],
  scenario: ["Scenario", ScenarioTab],
};

function Tabs(): JSX.Element {
  const move = (event: KeyboardEvent): void => {
    const at = TABS.indexOf(tab.value);
    const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % TABS.length, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    tab.value = TABS.at(next) ?? "answer";
    document.getElementById(`tab-${tab.value}`)?.focus();
  };
  return (
    <div class="tabs" role="tablist" aria-label="Views" onKeyDown={move}>
      {TABS.map((name) => (
        <button
          key={name}
          id={`tab-${name}`}
          role="tab"
          aria-selected={name === tab.value}
          aria-controls="view"
          tabIndex={name === tab.value ? 0 : -1}
          onClick={() => (tab.value = name)}
        >
          {VIEWS[name][0]}
          {name === "compare" && pins.value.length > 0 && <span class="count">{pins.value.length}</span>}
        </button>
      ))}
    </div>
  );
}

async function copyLink(): Promise<void> {
  try {
    await navigator.clipboard.writeText(await address());
    notice.value =
      location.protocol === "file:"
        ? "Link copied. It names a file on this computer: to share it, put the page on a web host, or send the part from # on."
        : "Link copied. It holds the design and the pins.";
  } catch (error) {
    notice.value = `The link was not copied (${messageOf(error)}). The address bar has it.`;
  }
}

function Toolbar(): JSX.Element {
  const picker = useRef<HTMLInputElement>(null);
  const shown = answer.value;
  const saver = (
    label: string,
    ending: string,
    textOf: (of: Answer) => string | Promise<string | null>,
    offered = true,
  ): JSX.Element => {
    const write = async (of: Answer): Promise<void> => {
      const text = await textOf(of);
      if (text) save(of.scenario.name.replace(/\.[^.]*$/, "") + ending, text);
    };
    return (
      <button disabled={!shown || !offered} onClick={() => void whenSettled(write)}>
        {label}
      </button>
    );
  };
  return (
    <div class="top" role="banner">
      <p class="brand">
        <b>clustersim</b> <span>How long a training run takes, what it costs, and why</span>
      </p>
      <div class="tools">
        <button disabled={!earlier.value.length} onClick={() => void undo()}>
          Undo
        </button>
        <button
          title="A config.json, a launch script or a scenario. You can also drop it on the page."
          onClick={() => picker.current?.click()}
        >
          Open a file
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            void open([...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
        {saver("Save scenario", ".json", (of) => of.scenario.text)}
        {saver("Save report", "-report.html", reportToSave, Boolean(shown?.html))}
        {saver("Save result", "-result.json", (of) => of.json)}
        <button disabled={!shown} onClick={() => void whenSettled(copyLink)}>
          Copy link
        </button>
      </div>
    </div>
  );
}

/** The answer in a line that stays in view. */
function Summary({ result }: { result: Result }): JSX.Element {
  const { forecast, run, cost, step } = result;
  const dollars = isPriced(result) ? (forecast?.cost?.p50 ?? cost.total) : null;
  const figures = {
    "Likely time": readable("seconds", forecast?.wall_time_s?.p50 ?? run.wall_time_s),
    "Likely cost": dollars === null ? "No GPU price" : readable("dollars", dollars),
    MFU: run.mfu !== null && readable("share", run.mfu),
    "Memory per GPU":
      step?.fits_in_memory === false
        ? "Does not fit"
        : step?.peak_memory_bytes && readable("memory", step.peak_memory_bytes),
  };
  return (
    <div class="summary" role="status" aria-label="Summary">
      {Object.entries(figures).map(([name, text]) =>
        text ? (
          <p key={name}>
            <small>{name}</small> <b>{text}</b>
          </p>
        ) : null,
      )}
    </div>
  );
}

/** Whether files are being dragged over the page. Dropped ones are opened. */
function useDropping(): boolean {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const handle = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation(); // The editor would paste the file.
      setOver(event.type === "dragover");
      if (event.type === "drop") void open([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, handle, true);
  }, []);
  return over;
}

function Footer(): JSX.Element {
  const [wanted, setWanted] = useState(false);
  const others = document.querySelector<HTMLTemplateElement>("#licences")?.content.textContent ?? "";
  return (
    <footer>
      <p>
        The simulator runs in this page, and nothing is sent anywhere. Drop in a config.json, a launch script
        or a scenario to start from your own job.
      </p>
      <details onToggle={() => setWanted(true)}>
        <summary>Licences</summary>
        <p>
          clustersim is under the MIT licence. It is built with Boost (BSL-1.0), CLI11 (BSD-3-Clause), Eigen
          (MPL-2.0), libcsv (LGPL-2.1), and Emscripten, fast_float, fmt, nlohmann/json, toml++ and yaml-cpp
          (MIT), and with these:
        </p>
        {wanted && <pre>{`${chartLicence.value}\n${others}`}</pre>}
      </details>
    </footer>
  );
}

export function App(): JSX.Element {
  const dropping = useDropping();
  const shown = answer.value;
  const View = VIEWS[tab.value][1];
  useEffect(() => {
    document.title = shown?.result ? `${shown.result.name} · clustersim` : "clustersim";
  }, [shown]);
  return (
    <>
      <Toolbar />
      <div class="columns">
        <Controls />
        <main tabIndex={-1}>
          <div class="pinned-on-top">
            <Tabs />
            {shown?.result && <Summary result={shown.result} />}
          </div>
          <div
            id="view"
            role="tabpanel"
            aria-labelledby={`tab-${tab.value}`}
            aria-busy={working.value !== null}
          >
            {shown && <View shown={shown} />}
          </div>
          <Footer />
        </main>
      </div>
      <Messages />
      {dropping && <div class="drop">Drop a config.json, a launch script or a scenario</div>}
    </>
  );
}
