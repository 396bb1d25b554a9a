// The two studies whose findings can be applied.

import type { JSX } from "preact";
import type { Advice, Optimum } from "../simulator/results";
import { type Change, withChange } from "../state/design";
import type { Answer } from "../state/scenario";
import { show } from "../state/store";
import { CommandStudy } from "./study";

function Apply({ shown, change, detail }: { shown: Answer; change: Change; detail: string }): JSX.Element {
  const apply = (): void => {
    document.querySelector("main")?.focus({ preventScroll: true }); // The button is about to go.
    void show(withChange(shown.design, change), `Applied: ${change.summary}.`);
  };
  return (
    <li>
      <div>
        <b>{change.summary}</b>
        <small>{detail}</small>
      </div>
      <button class="primary" aria-label={`Apply: ${change.summary}`} onClick={apply}>
        Apply
      </button>
    </li>
  );
}

function effectOf(change: Advice["changes"][number]): string {
  const { saves_s: seconds, saves_dollars: dollars } = change;
  const parts = [
    `${readable("seconds", Math.abs(seconds))} ${seconds < 0 ? "later" : "sooner"}`,
    dollars !== null && `${readable("dollars", Math.abs(dollars))} ${dollars < 0 ? "more" : "less"}`,
    change.unpriced && "before its own price",
    change.too_close_to_call && "too close to call",
  ];
  return parts.filter(Boolean).join(" · ");
}

export function AdviceTab({ shown }: { shown: Answer }): JSX.Element {
  return (
    <CommandStudy what="Trying changes" shown={shown} command="advise" name="advice">
      {(json) => {
        const { changes } = JSON.parse(json) as Advice;
        return (
          changes.length > 0 && (
            <ol class="changes">
              {changes.map((change) => (
                <Apply key={change.summary} shown={shown} change={change} detail={effectOf(change)} />
              ))}
            </ol>
          )
        );
      }}
    </CommandStudy>
  );
}

export function LayoutTab({ shown }: { shown: Answer }): JSX.Element {
  return (
    <CommandStudy what="Searching layouts" shown={shown} command="optimize" name="layout">
      {(json) => {
        const { best } = JSON.parse(json) as Optimum;
        if (!best) return null;
        if (!best.set.length) return <p>This design already has the best layout that was found.</p>;
        return (
          <ol class="changes">
            <Apply
              shown={shown}
              change={{ summary: `Layout: ${best.layout}`, set: best.set }}
              detail={best.set.join(" ")}
            />
          </ol>
        );
      }}
    </CommandStudy>
  );
}
