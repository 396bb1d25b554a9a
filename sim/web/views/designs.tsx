// Several designs beside each other: what pins and sweeps share.

import type { ComponentChildren, JSX } from "preact";
import { isPriced, type Range, type Result } from "../simulator/results";
import { messageOf } from "../simulator/simulator";
import { inPageWords } from "../state/controls";
import type { Design } from "../state/design";
import { merged, onScenario, priceOf, scenarioOf } from "../state/scenario";
import { catalog } from "../state/store";
import { Report } from "./report";
import { SaveStudy, type Work } from "./study";

export interface Labelled {
  label: string;
  design: Design;
}

interface Row extends Labelled {
  result?: Result;
  price?: number;
  problem?: string;
}

export interface Compared {
  rows: Row[];
  /** Of `compare`, if two or more ran. */
  html: string;
}

export function comparing(designs: Labelled[]): Work<Compared> {
  return async (ask, onProgress) => {
    const rows: Row[] = [];
    const files: Record<string, string> = {};
    const paths: string[] = [];
    for (const [done, { label, design }] of designs.entries()) {
      onProgress({ things: "designs", done, all: designs.length });
      try {
        const scenario = await merged(
          await scenarioOf(design, ask),
          [`--set=name=${JSON.stringify(label)}`],
          ask,
        );
        const { text } = await ask(onScenario("run", scenario, ["--format=json"]));
        rows.push({
          label,
          design,
          result: JSON.parse(text) as Result,
          price: priceOf(scenario, catalog.peek()),
        });
        const all = { ...scenario.files, [scenario.name]: scenario.text };
        for (const [name, content] of Object.entries(all)) files[`${done + 1}/${name}`] = content;
        paths.push(`${done + 1}/${scenario.name}`);
      } catch (error) {
        rows.push({ label, design, problem: messageOf(error) });
      }
    }
    onProgress({ things: "designs", done: designs.length, all: designs.length });
    if (paths.length < 2) return { rows, html: "" };
    return { rows, html: (await ask({ command: "compare", words: paths, files, report: true })).html };
  };
}

const COLUMNS: {
  name: string;
  unit: "seconds" | "dollars" | "share";
  of: (result: Result) => number | null;
  likely?: (result: Result) => Range | null | undefined;
}[] = [
  {
    name: "Time",
    unit: "seconds",
    of: (result) => result.run.wall_time_s,
    likely: (result) => result.forecast?.wall_time_s,
  },
  {
    name: "Cost",
    unit: "dollars",
    of: (result) => (isPriced(result) ? result.cost.total : null),
    likely: (result) => result.forecast?.cost,
  },
  { name: "MFU", unit: "share", of: (result) => result.run.mfu },
];

function Figures({ result, rows }: { result: Result; rows: Row[] }): JSX.Element {
  return (
    <>
      {COLUMNS.map(({ name, unit, of, likely }) => {
        const value = of(result);
        const most = Math.max(...rows.map((row) => (row.result ? (of(row.result) ?? 0) : 0)));
        const { p10, p90 } = likely?.(result) ?? {};
        return (
          <td key={name} data-name={name}>
            <b>{value === null ? "Unknown" : readable(unit, value)}</b>
            <span class="bar" style={{ width: `${(100 * (value ?? 0)) / (most || 1)}%` }} />
            {value && p10 && p90 && p10 < p90 ? (
              <small>
                {readable(unit, p10)} to {readable(unit, p90)}
              </small>
            ) : null}
          </td>
        );
      })}
    </>
  );
}

function pricing(result: Result, price?: number): string {
  if (!isPriced(result)) return "The GPUs have no price";
  const { unpriced } = result.cost;
  return [
    price !== undefined && `$${price} per GPU-hour`,
    unpriced.length > 0 && `not priced: ${unpriced.join(", ")}`,
  ]
    .filter(Boolean)
    .join("; ");
}

interface Props {
  heading: string;
  compared: Compared;
  actions: (row: Labelled, index: number) => ComponentChildren;
}

export function Designs({ heading, compared: { rows, html }, actions }: Props): JSX.Element {
  const table = (
    <section>
      <h2>At a glance</h2>
      <p class="caption">
        Each figure is as simulated. Under it is the range that a real team should expect (P10 to P90).
      </p>
      <table class="designs">
        <thead>
          <tr>
            <th>{heading}</th>
            {COLUMNS.map(({ name }) => (
              <th key={name}>{name}</th>
            ))}
            <td />
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              <th scope="row">
                {row.label}
                {row.result && <small>{pricing(row.result, row.price)}</small>}
                {row.result?.step?.fits_in_memory === false && (
                  <small class="wrong">Does not fit in memory</small>
                )}
              </th>
              {row.result ? (
                <Figures result={row.result} rows={rows} />
              ) : (
                <td class="wrong" colSpan={COLUMNS.length}>
                  {inPageWords(row.problem ?? "")}
                </td>
              )}
              <td class="actions">{actions(row, index)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
  if (!html) return table;
  return (
    <Report html={html}>
      {table}
      <SaveStudy name="comparison" html={html} />
    </Report>
  );
}
