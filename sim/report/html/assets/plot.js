// Curves, areas, columns and points against two axes.

const CURVE_STYLES = {
  line: {type: 'line', showSymbol: false, lineStyle: {width: 1.75}},
  dotted_line: {type: 'line', symbol: 'circle', symbolSize: 7, lineStyle: {width: 2}},
  area: {type: 'line', showSymbol: false, stack: 'areas', lineStyle: {width: 0}, areaStyle: {opacity: 1}},
  columns: {type: 'bar', barCategoryGap: '8%'},
  dots: {type: 'scatter', symbolSize: 9},
  ring: {type: 'scatter', symbolSize: 18, z: 5},
};

painters.plot = (spec, width, chart) => {
  const {curves, guides} = spec;
  const points = curves.flatMap(curve => curve.points).filter(point => point[1] !== null);
  const guidesAt = level => guides.filter(guide => guide.level === level).map(guide => guide.at);
  const x = valueAxis(spec.x, points.map(point => point[0]).concat(guidesAt(false)));
  const areas = curves.filter(curve => curve.style === 'area');
  const stacked =
      (areas[0]?.points ?? []).map((point, at) => areas.reduce((sum, area) => sum + area.points[at][1], 0));
  const y = valueAxis(spec.y, points.map(point => point[1]).concat(stacked, guidesAt(true)));
  const scattered = curves.some(curve => curve.style === 'dots');
  const overTime = curves.every(curve => curve.style === 'line' || curve.style === 'area');
  if (overTime) Object.assign(x.option, {max: 'dataMax', splitLine: {show: false}});
  if (overTime) x.option.axisLabel.showMaxLabel = false;
  for (const axis of [x.option, y.option]) {
    if (axis.scale) axis.boundaryGap = ['6%', '6%'];
  }

  const series = curves.map(
      curve => ({
        ...CURVE_STYLES[curve.style],
        itemStyle: curve.style === 'ring' ?
            {color: 'transparent', borderColor: colour(curve.colour), borderWidth: 2, opacity: 1} :
            {color: colour(curve.colour), opacity: 1},
        data: curve.points.map(([across, up]) => [across / x.size, up === null ? null : up / y.size]),
      }));

  const pointOf = hit => curves[hit.seriesIndex].points[hit.dataIndex];
  const describeColumn = all => {
    const column = all.filter(hit => hit.seriesIndex < curves.length);
    const shown =
        column.filter(hit => pointOf(hit)[1] !== null && (column.length < 5 || pointOf(hit)[1] !== 0));
    const lines = shown.map(hit => {
      const curve = curves[hit.seriesIndex];
      return swatched(curve.colour, `${curve.name || spec.y.name}: ${y.describe(pointOf(hit)[1])}`);
    });
    return column.length ? tip(`${spec.x.name}: ${x.describe(pointOf(column[0])[0])}`, lines) : '';
  };
  const describePoint = hit => {
    const [across, up, name] = pointOf(hit);
    return tip(name, [`${spec.x.name}: ${x.describe(across)}`, `${spec.y.name}: ${y.describe(up)}`]);
  };

  const hits =
      curves
          .flatMap((curve, seriesIndex) => curve.points.map((point, dataIndex) => ({seriesIndex, dataIndex})))
          .filter(hit => pointOf(hit)[1] !== null);
  const pixelOf = ([across, up]) => chart.convertToPixel('grid', [across / x.size, up / y.size]);
  const [top, bottom] = [14, 46];
  const pointStop = hit =>
      ({at: pointOf(hit)[0], area: () => around(pixelOf(pointOf(hit))), describe: () => describePoint(hit)});
  const columnStop = at => ({
    at,
    area: () => [pixelOf([at, 0])[0] - 3, top, 6, chart.getHeight() - top - bottom],
    describe: () => describeColumn(hits.filter(hit => pointOf(hit)[0] === at)),
  });
  const stops = scattered ? hits.filter(hit => curves[hit.seriesIndex].style !== 'ring').map(pointStop) :
                            [...new Set(points.map(point => point[0]))].map(columnStop);

  return {
    stops: [stops.sort((a, b) => a.at - b.at)],
    height: spec.small ? 190 : Math.min(360, width * 0.85),
    legend: legendOf(curves),
    option: {
      grid: {top, bottom, left: 58, right: 14},
      tooltip: scattered ? tooltip('item', describePoint) : tooltip('axis', describeColumn),
      xAxis: {...x.option, splitNumber: width < PHONE_WIDTH ? 4 : 7},
      yAxis: {...y.option, nameGap: 42, splitNumber: spec.small ? 3 : 5},
      series: [
        ...series, guideSeries(guides, x, y, 'insideEndTop', series[0].data.find(point => point[1] !== null))
      ],
    },
  };
};
