import { type ComponentChildren, Fragment, type JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

/** A child of a report's `main`. The simulator has escaped every text in its markup. */
interface Part {
  name: string;
  markup: string;
}

function partsOf(html: string): Part[] {
  const parsed = document.createElement("template");
  parsed.innerHTML = html.slice(html.indexOf("<main>") + "<main>".length, html.indexOf("</main>"));
  const parts: Part[] = [];
  for (const node of parsed.content.children) {
    let name = node.querySelector("h2")?.textContent ?? node.localName;
    while (parts.some((part) => part.name === name)) name += "+";
    if (node.localName !== "footer") parts.push({ name, markup: node.outerHTML });
  }
  return parts;
}

/** With an empty part where `earlier` had one that `parts` has not. */
function withGaps(parts: Part[], earlier: Part[]): Part[] {
  const all = [...parts];
  let at = 0;
  for (const { name } of earlier) {
    const found = all.findIndex((part) => part.name === name);
    if (found < 0) all.splice(at, 0, { name, markup: "" });
    at = (found < 0 ? at : found) + 1;
  }
  return all;
}

/** Draws its charts a task at a time, and holds their room meanwhile, so that the page does not jump. */
function Markup({ markup, holdsRoom }: { markup: string; holdsRoom: boolean }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const drawn = useRef<{ height: number; figures: number[] }>({ height: 0, figures: [] });
  const held = holdsRoom && markup.split("<figure").length - 1 < drawn.current.figures.length;
  useLayoutEffect(() => {
    const root = holder.current;
    if (!root) return;
    root.innerHTML = markup;
    if (typeof echarts === "undefined") return;
    const figures = [...root.querySelectorAll("figure")];
    for (const table of root.querySelectorAll<HTMLDetailsElement>("figure + details")) table.open = false;
    figures.forEach((figure, index) => (figure.style.minHeight = `${drawn.current.figures[index] ?? 200}px`));
    const waiting = [...figures];
    let timer = 0;
    const drawNext = (): void => {
      const figure = waiting.shift();
      if (figure) {
        draw(figure);
        figure.style.minHeight = "";
        timer = window.setTimeout(drawNext);
      } else if (figures.length && !held) {
        drawn.current = { height: root.offsetHeight, figures: figures.map((each) => each.offsetHeight) };
      }
    };
    const frame = requestAnimationFrame(() => (timer = window.setTimeout(drawNext)));
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
      for (const plot of root.querySelectorAll(".plot")) echarts.getInstanceByDom(plot)?.dispose();
    };
  }, [markup]);
  return <div ref={holder} style={{ minHeight: held ? `${drawn.current.height}px` : 0 }} />;
}

interface Props {
  html: string;
  /** More of it is on its way. */
  partial?: boolean;
  /** What goes under the verdict. */
  children?: ComponentChildren;
}

/** A command's HTML report. Only the parts that change are drawn again. */
export function Report({ html, partial = false, children }: Props): JSX.Element {
  const earlier = useRef<Part[]>([]);
  const parts = useMemo(
    () => (earlier.current = withGaps(partsOf(html), partial ? earlier.current : [])),
    [html, partial],
  );
  return (
    <article data-partial={partial}>
      {parts.map(({ name, markup }, index) => (
        <Fragment key={name}>
          <Markup markup={markup} holdsRoom={partial} />
          {index === 0 && children}
        </Fragment>
      ))}
    </article>
  );
}
