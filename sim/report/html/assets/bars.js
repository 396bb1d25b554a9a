// Rows of bars on one scale: waterfalls, stacks, ranges and schedules.

/** With a rim, so that it shows on any bar. */
function whisker([from, to], y, pixelAt) {
  const strokes = [
    [pixelAt(from), y - 0.75, pixelAt(to) - pixelAt(from), 1.5],
    ...[from, to].map(end => [pixelAt(end) - 0.75, y - 5, 1.5, 10]),
  ];
  return [
    ...strokes.map(
        ([left, top, width, height]) => box(left - 1, top - 1, width + 2, height + 2, colour('card'))),
    ...strokes.map(stroke => box(...stroke, colour('ink'))),
  ];
}

painters.bars = (spec, width) => {
  const {rows, guides} = spec;
  const ends = row => row.bars.flatMap(bar => [bar.from, bar.to]).concat(row.whisker ?? []);
  const x = valueAxis(spec.axis, rows.flatMap(ends).concat(guides.map(guide => guide.at)));
  const labelWidth = extent(rows.map(row => textWidth(row.label, 13, row.strong)))[1] + 16;
  const noteWidth = extent(rows.map(row => textWidth(row.note, 13, row.strong)))[1] + 20;
  // The words go above the bars if they would leave them too little room. With guides, which would cross the
  // words there, that happens later.
  const above = labelWidth + noteWidth > width * (guides.length ? 0.72 : 0.5);
  // A label that its note would cut to less than half gets a line of its own.
  const roomFor = row => width - textWidth(row.note, 13, row.strong) - 16;
  const twoLines =
      above && rows.some(row => roomFor(row) < Math.min(width / 2, textWidth(row.label, 13, row.strong)));
  const [rowHeight, thickness] =
      above ? [twoLines ? 56 : 40, 13] : [rows.length > 20 ? 20 : 27, rows.length > 20 ? 14 : 17];

  const renderItem = ({dataIndex}, api) => {
    const row = rows[dataIndex];
    const pixelAt = value => api.coord([value / x.size, dataIndex])[0];
    const middle = api.coord([0, dataIndex])[1];
    const barY = above ? middle + rowHeight / 2 - 12 : middle;
    const textY = above ? barY - 17 : middle;
    const bars = row.bars.filter(bar => bar.from !== bar.to).map(bar => {
      const [left, right] = extent([pixelAt(bar.from), pixelAt(bar.to)]);
      return box(
          left, barY - thickness / 2, Math.max(right - left, 1), thickness, colour(bar.colour),
          row.bars.length > 1 ? 0 : 2);
    });
    const fontWeight = row.strong ? 700 : 400;
    const children = [
      box(0, middle - rowHeight / 2, width, rowHeight, 'transparent'),
      ...bars,
      ...(row.whisker ? whisker(row.whisker, barY, pixelAt) : []),
      label(
          row.label, 0, twoLines ? textY - 16 : textY, {fontWeight, width: twoLines ? width : roomFor(row)}),
      label(
          row.note, twoLines ? 0 : width, textY,
          {fontWeight, align: twoLines ? 'left' : 'right', fill: colour(row.strong ? 'ink' : 'muted')}),
    ];
    return shapes(children);
  };

  const describe = ({dataIndex}) => {
    const row = rows[dataIndex];
    const parts = row.bars.filter(bar => bar.name && bar.from !== bar.to);
    const lines = parts.map(bar => swatched(bar.colour, `${bar.name}: ${x.describe(bar.to - bar.from)}`));
    return tip(row.label, [row.note, row.detail, ...lines]);
  };

  const top = guides.length ? 22 : 0;
  const xAxis = {...x.option, splitNumber: width < PHONE_WIDTH ? 3 : 5};
  if (above) {
    xAxis.splitLine = {show: false};
    xAxis.axisLabel.alignMaxLabel = 'right';  // There are no notes beside it to leave it room.
  }
  return {
    height: top + rows.length * rowHeight + 46,
    legend: legendOf(rows.flatMap(row => row.bars)),
    stops: rows.map((row, dataIndex) => [{
                      at: 0,
                      area: () => [0, top + dataIndex * rowHeight, width, rowHeight],
                      describe: () => describe({dataIndex}),
                    }]),
    option: {
      grid: {
        top,
        bottom: 46,
        left: above ? 10 : labelWidth,
        right: above ? Math.max(20, ...guides.map(guide => textWidth(guide.label, 12) / 2 + 2)) : noteWidth,
        outerBoundsMode: 'none'
      },
      tooltip: tooltip('item', describe),
      xAxis,
      yAxis: {type: 'category', show: false, inverse: true, data: rows.map((row, index) => index)},
      series: [
        {
          type: 'custom',
          renderItem,
          clip: false,
          encode: {x: [0, 1], y: 2},
          data: rows.map((row, index) => {
            const reach = ends(row).length ? ends(row) : [0];
            return [...extent(reach).map(end => end / x.size), index];
          }),
        },
        guideSeries(guides, x, null, 'start', [0, 0]),
      ],
    },
  };
};
