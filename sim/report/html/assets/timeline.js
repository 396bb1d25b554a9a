// A step's spans, a row for each stage. A row holds one polygon for each colour, however many spans it has.

/** From a flat list of [gap, length, kind, micro-batch]. */
function spansOf(numbers) {
  const spans = [];
  for (let at = 0, end = 0; at < numbers.length; at += 4) {
    const start = end + numbers[at];
    end = start + numbers[at + 1];
    spans.push({start, end, kind: numbers[at + 2], microBatch: numbers[at + 3]});
  }
  return spans;
}

/** The spans as teeth of a comb, whose back has no area. Odd micro-batches get another shade. */
function combs(spans, kinds, top, height, pixelAt) {
  const outlines = new Map();
  for (const span of spans) {
    const key = span.kind * 2 + (kinds[span.kind].alternates && span.microBatch % 2 === 1 ? 1 : 0);
    if (!outlines.has(key)) outlines.set(key, []);
    const [left, right] = [pixelAt(span.start), pixelAt(span.end)];
    if (right > left)
      outlines.get(key).push([left, top + height], [left, top], [right, top], [right, top + height]);
  }
  const fillOf = key => {
    const plain = colour(kinds[key >> 1].colour);
    return key % 2 ? `color-mix(in srgb, ${plain} 85%, ${colour('ink')})` : plain;
  };
  return [...outlines].map(([key, points]) => ({
                             type: 'polygon',
                             silent: true,
                             shape: {points},
                             style: {fill: fillOf(key)},
                           }));
}

painters.timeline = (spec, width, chart) => {
  const {kinds, tick_s: tick} = spec;
  const rows = spec.rows.map(row => ({label: row.label, lanes: row.lanes.map(spansOf)}));
  const x = valueAxis(spec.axis, [0, spec.time_s]);
  const rowHeight = Math.max(12, Math.min(56, Math.floor(440 / rows.length)));
  const left = extent(rows.map(row => textWidth(row.label, 12)))[1] + 12;
  const laneHeights = rows[0].lanes.length > 1 ? [0.68, 0.14] : [0.86];
  const laneTop = (middle, lane) => middle + rowHeight * (lane === 0 ? -0.46 : 0.27);

  const renderItem = ({dataIndex, coordSys}, api) => {
    const [origin, middle] = api.coord([0, dataIndex]);
    const perTick = (api.coord([1, dataIndex])[0] - origin) * tick / x.size;
    const pixelAt = ticks =>
        Math.min(Math.max(origin + ticks * perTick, coordSys.x), coordSys.x + coordSys.width);
    const lanes = rows[dataIndex].lanes.flatMap(
        (spans, lane) => combs(spans, kinds, laneTop(middle, lane), rowHeight * laneHeights[lane], pixelAt));
    return shapes(
        [box(coordSys.x, middle - rowHeight / 2, coordSys.width, rowHeight, 'transparent'), ...lanes]);
  };

  let pointer = [0, 0];
  for (const event of ['mousemove', 'mousedown'])
    chart.getZr().on(event, at => pointer = [at.offsetX, at.offsetY]);
  const describeAt = (dataIndex, time) => {
    const spans = rows[dataIndex].lanes.flatMap(
        (all, lane) => all.filter(span => span.start * tick <= time && time < span.end * tick)
                           .map(span => ({...span, lane})));
    return tip(`${rows[dataIndex].label}, at ${x.describe(time)}`, spans.map(span => {
      const {name, colour: fill} = kinds[span.kind];
      const whose = span.microBatch < 0 ? '' : `, micro-batch ${span.microBatch}`;
      return swatched(
          fill, `${name}${span.lane ? ' in flight' : whose}: ${x.describe((span.end - span.start) * tick)}`);
    }));
  };

  const describe = ({dataIndex}) =>
      describeAt(dataIndex, chart.convertFromPixel('grid', pointer)[0] * x.size);

  /** Slides a zoomed chart until `time` is in view. */
  const reveal = time => {
    const {start, end} = chart.getOption().dataZoom[0];
    const percent = 100 * time / spec.time_s;
    if (percent >= start && percent <= end) return;
    const from = Math.min(Math.max(percent - (end - start) / 2, 0), 100 - (end - start));
    chart.dispatchAction({type: 'dataZoom', start: from, end: from + end - start});
  };
  const stopOf = (span, dataIndex) => {
    const at = (span.start + span.end) / 2 * tick;
    const area = () => {
      reveal(at);
      const [from, to] = [span.start, span.end]
                             .map(ticks => chart.convertToPixel({xAxisIndex: 0}, ticks * tick / x.size))
                             .map(pixel => Math.min(Math.max(pixel, left), width - 8));
      return [from - 1, dataIndex * rowHeight, to - from + 2, rowHeight];
    };
    return {at, area, describe: () => describeAt(dataIndex, at)};
  };

  x.option.axisLabel.showMaxLabel = false;
  return {
    height: rows.length * rowHeight + 78,
    legend: legendOf(kinds),
    stops: rows.map((row, dataIndex) => row.lanes[0].map(span => stopOf(span, dataIndex))),
    option: {
      grid: {top: 0, bottom: 78, left, right: 8},
      tooltip: tooltip('item', describe),
      xAxis: {...x.option, min: 0, max: spec.time_s / x.size, splitLine: {show: false}},
      yAxis: {...namedAxis(''), type: 'category', inverse: true, data: rows.map(row => row.label)},
      dataZoom: {
        type: 'slider',
        filterMode: 'none',
        bottom: 8,
        height: 14,
        showDetail: false,
        showDataShadow: false,
        brushSelect: false,
        borderColor: colour('rule'),
        fillerColor: colour('rule'),
        handleSize: 20,
        handleStyle: {color: colour('card'), borderColor: colour('muted')},
      },
      series: {type: 'custom', renderItem, encode: {x: 0, y: 1}, data: rows.map((row, index) => [0, index])},
    },
  };
};
