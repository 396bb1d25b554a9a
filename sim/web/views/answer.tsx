import { signal as signalOf } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { messageOf, Simulator } from "../simulator/simulator";
import { type Answer, onScenario } from "../state/scenario";
import { notice, problem } from "../state/store";
import { Report } from "./report";

/** Whoever is still dragging a control needs no timeline yet. */
const PAUSE_MS = 200;

/** Its own worker, so that no control waits for a recording. */
const simulator = new Simulator();

/** The latest recording's report, which is null if it failed. */
const whole = signalOf<{ of: Answer; html: string | null } | null>(null);

async function wholeReport({ scenario }: Answer, signal: AbortSignal): Promise<string | null> {
  try {
    return (await simulator.call({ ...onScenario("run", scenario), report: true }, { signal })).html;
  } catch (error) {
    if (!signal.aborted) problem.value = `The charts over time could not be recorded. ${messageOf(error)}`;
    return null;
  }
}

export async function reportToSave(shown: Answer): Promise<string | null> {
  if (!shown.html) return null;
  const preparing = (notice.value = "Preparing the report…");
  const html = await wholeReport(shown, new AbortController().signal);
  if (notice.value === preparing) notice.value = "";
  return html;
}

/** The answer at once, and then the charts over time. */
export function AnswerTab({ shown }: { shown: Answer }): JSX.Element {
  useEffect(() => {
    if (!shown.html || (whole.value?.of === shown && whole.value.html)) return;
    const leaving = new AbortController();
    const pause = setTimeout(() => {
      void wholeReport(shown, leaving.signal).then((html) => {
        if (!leaving.signal.aborted) whole.value = { of: shown, html };
      });
    }, PAUSE_MS);
    return () => {
      clearTimeout(pause);
      leaving.abort();
    };
  }, [shown]);
  if (!shown.html)
    return (
      <section>
        <pre>{shown.plain}</pre>
      </section>
    );
  const recorded = whole.value?.of === shown ? whole.value : null;
  return <Report html={recorded?.html ?? shown.html} partial={!recorded} />;
}
