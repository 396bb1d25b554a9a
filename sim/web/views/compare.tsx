import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { sameDesign } from "../state/design";
import type { Answer } from "../state/scenario";
import { pins, show } from "../state/store";
import { comparing, Designs } from "./designs";
import { Study } from "./study";

export function CompareTab({ shown }: { shown: Answer }): JSX.Element {
  const pinned = pins.value;
  const work = useMemo(() => {
    const lettered = pinned.map(({ label, design }, index) => ({
      label: `${String.fromCharCode(65 + index)}: ${label}`,
      design,
    }));
    const isPinned = pinned.some(({ design }) => sameDesign(design, shown.design));
    return comparing(
      isPinned ? lettered : [...lettered, { label: "The current design", design: shown.design }],
    );
  }, [pinned, shown]);
  if (!pinned.length) {
    return (
      <section>
        <h1>Nothing is pinned yet</h1>
        <p>Press “Pin to compare”, then change the design. Both show here, with which one wins and why.</p>
      </section>
    );
  }
  return (
    <Study what="Comparing" work={work}>
      {(compared) => (
        <Designs
          heading="Design"
          compared={compared}
          actions={({ label, design }, index) =>
            index < pinned.length && (
              <>
                <button aria-label={`Use ${label}`} onClick={() => void show(design)}>
                  Use
                </button>
                <button
                  aria-label={`Unpin ${label}`}
                  onClick={() => (pins.value = pinned.filter((_, at) => at !== index))}
                >
                  Unpin
                </button>
              </>
            )
          }
        />
      )}
    </Study>
  );
}
