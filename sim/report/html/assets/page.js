// Draws each figure from the JSON inside it, and again when the page's width changes.

/** The [row, column] that a key leads to from `place`, or nothing for a key that does not move. */
function moved(stops, place, key) {
  const [row, column] = place ?? [0, 0];
  const lastOf = line => stops[line].length - 1;
  const along = step => {
    if (column + step < 0) return row > 0 && column === 0 ? [row - 1, lastOf(row - 1)] : [row, 0];
    if (column + step <= lastOf(row)) return [row, column + step];
    return row + 1 < stops.length && column === lastOf(row) ? [row + 1, 0] : [row, lastOf(row)];
  };
  const across = step => {
    if (stops.length === 1) return along(step);
    const line = Math.min(Math.max(row + step, 0), stops.length - 1);
    const gaps = stops[line].map(stop => Math.abs(stop.at - stops[row][column].at));
    return [line, gaps.indexOf(extent(gaps)[0])];
  };
  const page = Math.ceil(stops[row].length / 10);
  const next = {
    ArrowRight: () => along(1),
    ArrowLeft: () => along(-1),
    ArrowDown: () => across(1),
    ArrowUp: () => across(-1),
    PageDown: () => along(page),
    PageUp: () => along(-page),
    Home: () => [0, 0],
    End: () => [stops.length - 1, lastOf(stops.length - 1)],
  }[key]?.();
  return next && !place && key !== 'End' ? [0, 0] : next;
}

/** Keys move a frame over the stops. Each shows its tooltip, and a screen reader speaks the same text. */
function addKeyboardRoute(plot, chart, stops, name) {
  const frame = element('div', 'cursor');
  const spoken = element('div', 'spoken');
  frame.hidden = true;
  spoken.setAttribute('role', 'status');
  plot.firstChild.setAttribute('aria-hidden', 'true');
  plot.append(frame, spoken);
  plot.tabIndex = 0;
  plot.setAttribute('role', 'application');
  plot.setAttribute('aria-roledescription', 'chart');
  plot.setAttribute('aria-label', `${name}. Use the arrow keys to read its values.`);

  let place = null;
  const show = () => {
    const stop = stops[place[0]][place[1]];
    chart.dispatchAction({type: 'hideTip'});  // Or ECharts brings the last one back if the chart slides.
    const [x, y, width, height] = stop.area();
    Object.assign(frame.style, {left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`});
    frame.hidden = false;
    frame.scrollIntoView({block: 'nearest'});
    const words = stop.describe();
    spoken.textContent = [...words.children].map(line => line.textContent).join('. ');
    chart.dispatchAction({
      type: 'showTip',
      x: x + width / 2,
      y: y + height / 2,
      tooltip: tooltip('item', () => words),
    });
  };
  const hide = () => {
    frame.hidden = true;
    if (!chart.isDisposed()) chart.dispatchAction({type: 'hideTip'});
  };
  plot.addEventListener('keydown', event => {
    if (event.key === 'Escape') hide();
    const next = !(event.altKey || event.ctrlKey || event.metaKey) && moved(stops, place, event.key);
    if (!next) return;
    event.preventDefault();
    place = next;
    show();
  });
  plot.addEventListener('blur', hide);
}

/** Draws a figure, or draws it again. All that it adds, listeners included, is inside the figure. */
function draw(figure) {
  const spec = JSON.parse(figure.querySelector('script').textContent);
  const width = figure.clientWidth;
  const hadFocus = figure.contains(document.activeElement);
  const earlier = figure.querySelectorAll('.plot, .legend');
  for (const old of earlier) {
    echarts.getInstanceByDom(old)?.dispose();
    old.remove();
  }
  // Its table starts open for readers that run no script.
  if (!earlier.length && figure.nextElementSibling?.matches('details'))
    figure.nextElementSibling.open = false;
  const plot = element('div', 'plot');
  figure.prepend(plot);
  const chart = echarts.init(plot, null, {renderer: 'svg', width, height: 1});
  const {height, option, stops, legend = []} = painters[spec.kind](spec, width, chart);
  // ECharts lightens a mark under the pointer. It cannot lighten a CSS variable, and would leave no fill at
  // all.
  const series = [option.series].flat().map(one => ({...one, emphasis: {disabled: true}}));
  chart.resize({width, height});
  chart.setOption({animation: false, textStyle: {fontFamily: FONT}, ...option, series});
  plot.querySelector('svg').setAttribute('viewBox', `0 0 ${width} ${height}`);
  addKeyboardRoute(plot, chart, stops.filter(row => row.length), figure.getAttribute('aria-label'));
  if (hadFocus) plot.focus({preventScroll: true});
  if (legend.length)
    figure.prepend(
        element('div', 'legend', ...legend.map(item => swatched(item.colour, item.name, item.style))));
}

if (typeof echarts !== 'undefined') {
  const main = document.querySelector('main');
  let drawnAt = 0;
  const drawAll = () => {
    if (main.clientWidth === drawnAt || matchMedia('print').matches) return;
    drawnAt = main.clientWidth;
    document.querySelectorAll('figure').forEach(draw);
  };
  drawAll();
  drawAll();  // The charts may have brought a scroll bar.
  addEventListener('resize', drawAll);
}

addEventListener('beforeprint', () => {
  for (const part of document.querySelectorAll('details.printed')) part.open = true;
});
