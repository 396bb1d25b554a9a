// One figure over two axes.

const VIRIDIS = ['#fde725', '#7ad151', '#22a884', '#2a788e', '#414487', '#440154'];

/** Black or white, whichever has more contrast with the fill: that is always over 4.5:1. */
function inkOn(fill) {
  const [red, green, blue] = echarts.color.parse(fill).map(level => ((level / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? '#000' : '#fff';
}

painters.heatmap = (spec, width, chart) => {
  const {cells, columns, rows, unit} = spec;
  const [low, high] = extent(cells.map(cell => cell.value));
  const left = Math.min(width / 3, extent(rows.map(row => textWidth(row, 12)))[1] + 12) + 24;
  const rowHeight = Math.max(8, Math.min(44, 480 / rows.length));
  const widest = extent(cells.map(cell => textWidth(readable(unit, cell.value), 12)))[1];
  const labelled = rowHeight >= 20 && (width - left) / columns.length > widest + 4;
  const data =
      cells.map(cell => ({
                  value: [cell.column, cell.row, cell.value],
                  label: {
                    color: inkOn(echarts.color.lerp((cell.value - low) / (high - low || 1), VIRIDIS)),
                    fontWeight: cell.best ? 700 : 400
                  },
                }));
  const describe = ({dataIndex}) => {
    const cell = cells[dataIndex];
    return tip(`${spec.name}: ${readable(unit, cell.value)}`, [cell.label]);
  };
  const yAxis = {...namedAxis(spec.row_name), type: 'category', data: rows, nameGap: left - 16};
  Object.assign(yAxis.axisLabel, {width: left - 30, overflow: 'truncate'});
  const stopOf = (cell, dataIndex) => ({
    at: cell.column,
    row: cell.row,
    area: () => {
      const [x, y] = chart.convertToPixel('grid', [cell.column, cell.row]);
      const [wide, tall] = [(width - left - 4) / columns.length, (chart.getHeight() - 86) / rows.length];
      return [x - wide / 2, y - tall / 2, wide, tall];
    },
    describe: () => describe({dataIndex}),
  });
  const stops = cells.map(stopOf);
  return {
    stops: rows.map((name, row) => stops.filter(stop => stop.row === row)).reverse(),
    height: Math.max(rows.length * rowHeight, textWidth(spec.row_name, 12)) + 86,
    option: {
      grid: {top: 40, bottom: 46, left, right: 4},
      tooltip: tooltip('item', describe),
      xAxis: {...namedAxis(spec.column_name), type: 'category', data: columns},
      yAxis,
      visualMap: {
        min: low,
        max: high > low ? high : low + 1,
        orient: 'horizontal',
        top: 0,
        right: 0,
        itemWidth: 10,
        hoverLink: false,
        inRange: {color: VIRIDIS},
        text: [readable(unit, high), readable(unit, low)],
        textStyle: {color: colour('muted')},
      },
      series: [
        {
          type: 'heatmap',
          data,
          // The ends of the scale are too close to one theme's card or the other's to go without a border.
          itemStyle: {borderColor: colour('faint'), borderWidth: 1},
          label: {show: labelled, formatter: ({value}) => readable(unit, value[2])},
        },
        {
          type: 'heatmap',
          silent: true,
          data: data.filter((item, at) => cells[at].best),
          itemStyle: {borderColor: colour('alarm'), borderWidth: 3}
        }
      ],
    },
  };
};
