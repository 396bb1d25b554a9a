// Loaded into a report by the tests, to say what a reader would see.
/* exported painted, pointOnMark, keyboardSeen, pageSeen, filesSeen, lowContrasts, clippedLabels */
'use strict';

function painted() {
  return new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())));
}

/** The shapes that stand for data. */
function marksOf(figure) {
  const isData = paint =>
      /^(var|color-mix)\((in srgb, var\()?--(?!rule|muted|ink|card|page)|^rgb\(/.test(paint);
  // Not the dashed line and the white dots that follow the mouse, nor the slider's unseen parts.
  const others = '[stroke-dasharray], [fill="#fff"], [fill="var(--card)"], [fill="rgb(0,0,0)"]';
  return [...figure.querySelectorAll(`svg :is(path, polygon, polyline):not(${others})`)].filter(
      shape => (isData(shape.getAttribute('fill')) || isData(shape.getAttribute('stroke'))) &&
          shape.getBBox().width > 0);
}

function marksSeen(figure) {
  return marksOf(figure).map(shape => ({fill: shape.getAttribute('fill'), width: shape.getBBox().width}));
}

/** Scrolls to the first mark with a fill, or else to the first line, and gives its middle. */
function pointOnMark(figure) {
  const marks = marksOf(figure);
  const mark = marks.find(shape => shape.getAttribute('fill') !== 'none') ?? marks[0];
  mark.scrollIntoView({block: 'center'});
  const {left, top, width, height} = mark.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

function tipText(figure) {
  const shown = figure.querySelector('.tip');
  return shown?.checkVisibility({visibilityProperty: true}) ? shown.textContent : '';
}

function keyboardSeen() {
  const plot = document.activeElement;
  const [frame, whole] = [plot.querySelector('.cursor'), plot].map(node => node.getBoundingClientRect());
  return {
    name: plot.getAttribute('aria-label'),
    tip: tipText(plot),
    spoken: plot.querySelector('[role=status]').textContent,
    framed: frame.height > 0 && frame.left >= whole.left - 8 && frame.right <= whole.right + 8 &&
        frame.top >= whole.top - 8 && frame.bottom <= whole.bottom + 8,
  };
}

/** The texts that reach past either side of their chart. */
function clippedLabels() {
  const isClipped = text => {
    const [inner, outer] = [text, text.ownerSVGElement].map(node => node.getBoundingClientRect());
    return inner.width > 0 && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
  };
  return [...document.querySelectorAll('figure svg text')].filter(isClipped).map(text => text.textContent);
}

const cellsOf = row => [...row.cells].map(cell => cell.textContent);

function chartSeen(figure) {
  const spec = JSON.parse(figure.querySelector('script').textContent);
  const svg = figure.querySelector('svg');
  const theme = getComputedStyle(document.documentElement);
  const colours = [...new Set(figure.innerHTML.match(/(?<=var\()--\w+/g))];
  return {
    kind: spec.kind,
    about: figure.getAttribute('aria-label'),
    marks: marksSeen(figure),
    texts: [...svg.querySelectorAll('text')].map(text => text.textContent),
    unknown_colours: colours.filter(name => !theme.getPropertyValue(name)),
    garbled: /NaN|undefined|Infinity/.test(svg.innerHTML),
    table: [...figure.nextElementSibling?.querySelectorAll('details tr') ?? []].map(cellsOf),
  };
}

/** Those that a reader would have to scroll sideways for, with every table unfolded. */
function hiddenCells() {
  const folded = [...document.querySelectorAll('details:not([open]):has(table)')];
  for (const part of folded) part.open = true;
  const hidden = [...document.querySelectorAll('td')].filter(
      cell =>
          cell.getBoundingClientRect().right > cell.closest('.scrolls').getBoundingClientRect().right + 1);
  for (const part of folded) part.open = false;
  return hidden.slice(0, 5).map(cell => cell.textContent);
}

function pageSeen() {
  const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
  return {
    verdict: document.querySelector('h1').textContent,
    headings: all('h2', heading => heading.textContent),
    text: document.querySelector('main').innerText,
    rows: all('tr', cellsOf),
    code: all('pre', block => block.textContent),
    figures: all('[data-path]', figure => [figure.dataset.path, figure.textContent]),
    overflows: document.documentElement.scrollWidth > innerWidth,
    hidden_cells: hiddenCells(),
    charts: all('figure', chartSeen),
    images: document.images.length,
    requests: performance.getEntriesByType('resource').map(entry => entry.name),
  };
}

/** The name and the text of each file that a study's report says to save. */
function filesSeen() {
  return [...document.querySelectorAll('.file')].map(
      file => [file.firstChild.textContent, file.lastChild.textContent]);
}

/** WCAG 2's ratio, of any two CSS colours. */
function contrast(...colours) {
  const canvas = document.createElement('canvas').getContext('2d');
  const [first, second] = colours.map(paint => {
    canvas.fillStyle = paint;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] =
        [...canvas.getImageData(0, 0, 1, 1).data]
            .map(level => level / 255)
            .map(level => level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(first / second, second / first);
}

/** Marks under 3:1 against the card, and text under 4.5:1 against what is behind it. */
function lowContrasts() {
  const groundOf = node => {
    const paint = getComputedStyle(node).backgroundColor;
    return paint === 'rgba(0, 0, 0, 0)' ? groundOf(node.parentElement) : paint;
  };
  const low = new Set();
  for (const mark of [...document.querySelectorAll('figure')].flatMap(marksOf)) {
    const {fill, stroke, fillOpacity} = getComputedStyle(mark);
    const paints = [fill, stroke].filter(paint => paint !== 'none');
    if (!paints.some(paint => contrast(paint, groundOf(mark)) >= 3) || (fillOpacity > 0 && fillOpacity < 1))
      low.add(`mark ${paints}`);
  }
  for (const node of document.querySelectorAll('main *:not(script)')) {
    if (![...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE) || !node.checkVisibility())
      continue;
    let [paint, ground] = [getComputedStyle(node).color, groundOf(node)];
    if (node instanceof SVGElement) {
      const {left, top, width, height} = node.getBoundingClientRect();
      const cell = [...node.closest('svg').querySelectorAll('path[fill^="rgb("]')].find(shape => {
        const edges = shape.getBoundingClientRect();
        return Math.abs(edges.left + edges.width / 2 - left - width / 2) < 3 &&
            Math.abs(edges.top + edges.height / 2 - top - height / 2) < 3;
      });
      [paint, ground] = [getComputedStyle(node).fill, cell ? getComputedStyle(cell).fill : ground];
    }
    if (contrast(paint, ground) < 4.5) low.add(`text ${paint} on ${ground}`);
  }
  return [...low];
}
