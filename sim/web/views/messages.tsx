import type { JSX } from "preact";
import type { Progress } from "../simulator/messages";
import { inPageWords } from "../state/controls";
import { answer, draft, goBack, notice, problem, unfinished, working } from "../state/store";

const LONGEST_MESSAGE = 2000;

export function Problem({
  message,
  children,
}: {
  message: string;
  children?: JSX.Element | false;
}): JSX.Element {
  const cut = message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message;
  return (
    <div class="banner problem" role="alert">
      <p>{inPageWords(cut)}</p>
      {children}
    </div>
  );
}

export function Working({
  what,
  progress,
  cancel,
}: {
  what: string;
  progress?: Progress;
  cancel: () => void;
}): JSX.Element {
  return (
    <div class="banner working">
      <p>
        {what}
        {progress && `: ${progress.done} of ${progress.all} ${progress.things}`}
      </p>
      {progress?.all ? (
        <progress aria-label={what} value={progress.done} max={progress.all} />
      ) : (
        <progress aria-label={what} />
      )}
      <button onClick={cancel}>Cancel</button>
    </div>
  );
}

export function Messages(): JSX.Element {
  const astray = answer.value !== null && (draft.value !== answer.value.design || unfinished.value !== null);
  return (
    <div class="messages">
      {working.value && <Working what="Simulating" progress={working.value.progress} cancel={goBack} />}
      {problem.value && (
        <Problem
          message={
            problem.value + (astray ? "\nThe figures shown are those of the last design that ran." : "")
          }
        >
          {answer.value !== null && <button onClick={goBack}>{astray ? "Go back to it" : "Dismiss"}</button>}
        </Problem>
      )}
      <div role="status">
        {notice.value && (
          <div class="banner">
            <p>{inPageWords(notice.value)}</p>
            <button onClick={() => (notice.value = "")}>Dismiss</button>
          </div>
        )}
      </div>
    </div>
  );
}
