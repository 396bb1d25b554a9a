import type { ComponentChildren, JSX } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import type { Progress } from "../simulator/messages";
import { type Ask, messageOf, Simulator } from "../simulator/simulator";
import { save } from "../state/files";
import { type Answer, onScenario } from "../state/scenario";
import { Problem, Working } from "./messages";
import { Report } from "./report";

/** Its own worker, so that the controls answer during a study. */
const simulator = new Simulator();

export type Work<Found> = (ask: Ask, onProgress: (progress: Progress) => void) => Promise<Found>;

type Stage<Found> = { progress?: Progress } | { found: Found } | { problem: string };

interface Props<Found> {
  what: string;
  /** Another function starts it afresh. */
  work: Work<Found>;
  children: (found: Found) => ComponentChildren;
}

/** Does `work` while it is on show, with progress and a way to cancel. */
export function Study<Found>({ what, work, children }: Props<Found>): JSX.Element {
  const [reached, setReached] = useState<{ work: Work<Found>; stage: Stage<Found> }>();
  const [cancelled, setCancelled] = useState<{ work: Work<Found> }>();
  const stopped = cancelled?.work === work;
  useEffect(() => {
    if (stopped) return;
    const leaving = new AbortController();
    const { signal } = leaving;
    const reach = (stage: Stage<Found>): void => {
      if (!signal.aborted) setReached({ work, stage });
    };
    let countsItself = false;
    const ask: Ask = (request) =>
      simulator.call(request, {
        signal,
        onProgress: (progress) => {
          if (!countsItself) reach({ progress });
        },
      });
    const count = (progress: Progress): void => {
      countsItself = progress.done < progress.all;
      reach({ progress });
    };
    reach({});
    work(ask, count).then(
      (found) => reach({ found }),
      (error: unknown) => reach({ problem: messageOf(error) }),
    );
    return () => leaving.abort();
  }, [work, stopped]);

  const stage = reached?.work === work ? reached.stage : {};
  if (stopped) {
    return (
      <div class="banner">
        <p>Cancelled.</p>
        <button autofocus onClick={() => setCancelled(undefined)}>
          Start again
        </button>
      </div>
    );
  }
  if ("found" in stage) return <>{children(stage.found)}</>;
  if ("problem" in stage) return <Problem message={stage.problem} />;
  return <Working what={what} progress={stage.progress} cancel={() => setCancelled({ work })} />;
}

export function SaveStudy({ name, html }: { name: string; html: string }): JSX.Element {
  return (
    <p>
      <button onClick={() => save(`${name}.html`, html)}>Save this report</button>
    </p>
  );
}

interface CommandProps {
  what: string;
  shown: Answer;
  command: string;
  flag?: string;
  /** Of the saved report. */
  name: string;
  /** What goes under the verdict, from the command's JSON. */
  children?: (json: string) => ComponentChildren;
}

/** One command on the shown scenario, as its report. */
export function CommandStudy({ what, shown, command, flag, name, children }: CommandProps): JSX.Element {
  const work = useCallback(
    (ask: Ask) => ask({ ...onScenario(command, shown.scenario, flag ? [flag] : []), report: true }),
    [command, shown, flag],
  );
  return (
    <Study what={what} work={work}>
      {({ html, text }) => (
        <Report html={html}>
          {children?.(text)}
          <SaveStudy name={name} html={html} />
        </Report>
      )}
    </Study>
  );
}
