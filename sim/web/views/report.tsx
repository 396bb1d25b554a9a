import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

/** Shows markup of the simulator's, which has escaped every text, and draws its charts a task at a time. */
function Markup({ markup }: { markup: string }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const root = holder.current;
    if (!root) return;
    // New charts hold the room of the old ones until they are drawn, so that the page does not jump.
    const heights = [...root.querySelectorAll("figure")].map((figure) => figure.offsetHeight);
    root.innerHTML = markup;
    root.querySelector("footer")?.remove();
    if (typeof echarts === "undefined") return;
    const figures = [...root.querySelectorAll("figure")];
    for (const table of root.querySelectorAll<HTMLDetailsElement>("figure + details")) table.open = false;
    figures.forEach((figure, index) => (figure.style.minHeight = `${heights[index] ?? 200}px`));
    let timer = 0;
    const drawNext = (): void => {
      const figure = figures.shift();
      if (!figure) return;
      draw(figure);
      figure.style.minHeight = "";
      timer = window.setTimeout(drawNext);
    };
    const frame = requestAnimationFrame(() => (timer = window.setTimeout(drawNext)));
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
      for (const plot of root.querySelectorAll(".plot")) echarts.getInstanceByDom(plot)?.dispose();
    };
  }, [markup]);
  return <div ref={holder} />;
}

/** A command's HTML report, with `children` under its verdict. */
export function Report({ html, children }: { html: string; children?: ComponentChildren }): JSX.Element {
  const [verdict, rest] = useMemo(() => {
    const main = html.slice(html.indexOf("<main>") + "<main>".length, html.indexOf("</main>"));
    const end = main.indexOf("</header>") + "</header>".length;
    return [main.slice(0, end), main.slice(end)];
  }, [html]);
  return (
    <article>
      <Markup markup={verdict} />
      {children}
      <Markup markup={rest} />
    </article>
  );
}
