import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  snippet,
} from "@codemirror/autocomplete";
import { json, jsonLanguage } from "@codemirror/lang-json";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { Annotation, type Text } from "@codemirror/state";
import { tags } from "@lezer/highlight";
import { effect } from "@preact/signals";
import { basicSetup, EditorView } from "codemirror";
import { findNodeAtLocation } from "jsonc-parser";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import {
  getLanguageService,
  type JSONSchema,
  type LanguageService,
  TextDocument,
} from "vscode-json-languageservice";
import { save } from "../state/files";
import { treeOf } from "../state/scenario";
import { answer, askNow, edit, problem, unfinished } from "../state/store";

const TYPING_PAUSE_MS = 400;
const fromPage = Annotation.define<boolean>();

let service: Promise<LanguageService> | undefined;

async function startService(): Promise<LanguageService> {
  const schema = JSON.parse(
    (await askNow({ command: "schema", words: ["--format=json"] })).text,
  ) as JSONSchema;
  const started = getLanguageService({});
  started.configure({ schemas: [{ uri: "clustersim:scenario", fileMatch: ["*"], schema }] });
  return started;
}

async function complete({ state, pos, explicit }: CompletionContext): Promise<CompletionResult | null> {
  if (!explicit && !/["\w-]/.test(state.sliceDoc(pos - 1, pos))) return null;
  const language = await (service ??= startService());
  // A file's own `$schema` points to a disk that the page cannot read.
  const document = TextDocument.create(
    "scenario.json",
    "json",
    0,
    state.doc.toString().replace('"$schema"', '"_schema"'),
  );
  const found = await language.doComplete(
    document,
    document.positionAt(pos),
    language.parseJSONDocument(document),
  );
  let [from, to] = [pos, pos];
  const options = (found?.items ?? []).flatMap(({ label, documentation, textEdit }): Completion[] => {
    if (!textEdit || !("range" in textEdit)) return [];
    [from, to] = [document.offsetAt(textEdit.range.start), document.offsetAt(textEdit.range.end)];
    const insert = snippet(textEdit.newText.replace(/\$(\d)/g, "${$1}"));
    const info = typeof documentation === "object" ? documentation.value : documentation;
    return [
      { label: label.replaceAll('"', ""), info, apply: (view, chosen) => insert(view, chosen, from, to) },
    ];
  });
  return { from: state.sliceDoc(from, from + 1) === '"' ? Math.min(from + 1, pos) : from, options };
}

/** The simulator words each as `FILE:LINE: FIELD: what is wrong`, or `FIELD: ...` for the scenario as a whole. */
function diagnostics(message: string, text: Text): Diagnostic[] {
  const tree = treeOf(text.toString());
  return message
    .split("\n")
    .filter(Boolean)
    .map((whole) => {
      const [, line = "1", rest = whole] = /^[^:]*:(\d+): (.*)/.exec(whole) ?? [];
      const path = rest
        .slice(0, rest.indexOf(":"))
        .split(/[.[\]]+/)
        .filter(Boolean);
      const value =
        tree && path.length
          ? findNodeAtLocation(
              tree,
              path.map((key) => (/^\d+$/.test(key) ? Number(key) : key)),
            )
          : undefined;
      const field = value?.parent?.type === "property" ? value.parent : value;
      const row = field
        ? text.lineAt(field.offset)
        : text.line(Math.min(Math.max(Number(line), 1), text.lines));
      return {
        severity: "error",
        message: rest,
        from: field?.offset ?? row.from,
        to: Math.min(field ? field.offset + field.length : row.to, row.to),
      };
    });
}

const highlights = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--code-text)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
]);

function mount(parent: HTMLElement): () => void {
  let pause = 0;
  const flush = (): void => {
    clearTimeout(pause);
    if (pause) void edit(view.state.doc.toString());
    pause = 0;
  };
  const view = new EditorView({
    parent,
    extensions: [
      basicSetup,
      json(),
      jsonLanguage.data.of({ autocomplete: complete }),
      syntaxHighlighting(highlights),
      lintGutter(),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Scenario" }),
      EditorView.updateListener.of(({ docChanged, transactions, focusChanged }) => {
        if (focusChanged) setTimeout(flush);
        if (!docChanged || transactions.some((change) => change.annotation(fromPage))) return;
        clearTimeout(pause);
        pause = window.setTimeout(flush, TYPING_PAUSE_MS);
      }),
    ],
  });
  const stop = effect(() => {
    const text = unfinished.value ?? answer.value?.scenario.text ?? "";
    const wrong = unfinished.value === null ? "" : problem.value;
    if (pause) return; // What is being typed is newer than this.
    if (text !== view.state.doc.toString())
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: text },
        annotations: fromPage.of(true),
      });
    view.dispatch(setDiagnostics(view.state, diagnostics(wrong, view.state.doc)));
  });
  return () => {
    stop();
    flush();
    view.destroy();
  };
}

export function ScenarioTab(): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => (holder.current ? mount(holder.current) : undefined), []);
  const others = Object.entries(answer.value?.scenario.files ?? {});
  return (
    <section>
      <h1>The whole scenario</h1>
      <p class="caption">
        It runs as you type. Type a quote, or press Ctrl+Space, to see the fields and what they mean. The
        command line runs the saved file to the same answer
        {others.length ? ", if these files lie beside it:" : "."}
      </p>
      {others.map(([name, text]) => (
        <p key={name}>
          <button onClick={() => save(name, text)}>Save {name}</button>
        </p>
      ))}
      <div ref={holder} />
    </section>
  );
}
