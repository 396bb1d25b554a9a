import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf, Simulator } from "../simulator/simulator";
import { type Answer, onScenario } from "../state/scenario";
import { problem } from "../state/store";
import { Report } from "./report";

/** Whoever is still dragging a control needs no timeline yet. */
const PAUSE_MS = 200;

/** Its own worker, so that no control waits for a recording. */
const simulator = new Simulator();

export async function wholeReport(
  { scenario }: Answer,
  signal = new AbortController().signal,
): Promise<string | null> {
  try {
    return (await simulator.call({ ...onScenario("run", scenario), report: true }, { signal })).html;
  } catch (error) {
    if (!signal.aborted) problem.value = messageOf(error);
    return null;
  }
}

/** The answer at once, and then the charts over time. */
export function AnswerTab({ shown }: { shown: Answer }): JSX.Element {
  const [whole, setWhole] = useState<{ of: Answer; html: string | null }>();
  useEffect(() => {
    if (!shown.html) return;
    const leaving = new AbortController();
    const pause = setTimeout(() => {
      void wholeReport(shown, leaving.signal).then((html) => html && setWhole({ of: shown, html }));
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
  const html = whole?.of === shown ? whole.html : null;
  return <Report html={html ?? shown.html} partial={!html} />;
}
