// What the charts share. Colours stay CSS variables inside the SVG, so a change of theme redraws nothing.

const FONT = getComputedStyle(document.body).fontFamily;
const PHONE_WIDTH = 600;

/**
 * By kind: (spec, width, chart) => {height, option, legend, stops}. `stops` is the keyboard's route, as rows
 * of {at, area, describe}. `at` lines stops up from row to row. `area()` brings one into view and gives its
 * [x, y, width, height], and `describe()` gives its tooltip.
 */
const painters = {};

const colour = name => `var(--${name})`;

/** Users' text reaches the page through textContent alone. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function swatched(name, text, style) {
  const swatch = element('span', style === 'ring' ? 'swatch ring' : 'swatch');
  swatch.style.color = colour(name);
  return element('div', '', swatch, text);
}

function tip(heading, lines) {
  return element('div', 'tip', ...[heading, ...lines].filter(Boolean).map(line => element('div', '', line)));
}

function tooltip(trigger, formatter) {
  return {
    trigger,
    formatter,
    confine: true,
    transitionDuration: 0,
    displayTransition: false,
    hideDelay: 0,
    backgroundColor: colour('card'),
    borderColor: colour('faint'),
    textStyle: {color: colour('ink')},
    axisPointer: {lineStyle: {color: colour('faint')}},
  };
}

const extent = values =>
    [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];

function textWidth(text, size = 13, bold = false) {
  return echarts.format.getTextRect(text, `${bold ? 'bold ' : ''}${size}px ${FONT}`).width;
}

function label(text, x, y, style = {}) {
  const common =
      {fill: colour('ink'), fontFamily: FONT, fontSize: 13, verticalAlign: 'middle', overflow: 'truncate'};
  return {type: 'text', silent: true, style: {text, x, y, ...common, ...style}};
}

function box(x, y, width, height, fill, radius = 0) {
  return {type: 'rect', shape: {x, y, width, height, r: radius}, style: {fill}};
}

/** An item of a custom series. Only here, and not on the series, can ECharts be told not to lighten it. */
const shapes = children => ({type: 'group', emphasisDisabled: true, children});

/** The area of a stop that is a point. */
const around = ([x, y]) => [x - 7, y - 7, 14, 14];

function namedAxis(name) {
  return {
    name,
    nameLocation: 'middle',
    nameGap: 28,
    nameTextStyle: {color: colour('muted')},
    axisLine: {show: false},
    axisTick: {show: false},
    axisLabel: {color: colour('muted'), hideOverlap: true},
    splitLine: {lineStyle: {color: colour('rule')}},
  };
}

/**
 * An axis in the unit that suits `values`. Divide data by its `size`, and the ticks fall on round numbers.
 */
function valueAxis(axis, values) {
  const [low, high] = extent(values);
  const scale = axis.ticks.length ?
      {size: 1} :
      scaleFor(axis.unit, axis.from_zero ? Math.max(-low, high) : (low + high) / 2);
  const unit = axis.ticks.length ? '' : unitInWords(axis.unit, scale);
  const option = {
    ...namedAxis(unit ? `${axis.name} (${unit})` : axis.name),
    type: 'value',
    scale: !axis.from_zero
  };
  const names = new Map(axis.ticks.map(tick => [tick.at, tick.label]));
  option.axisLabel.formatter = value => names.get(value) ?? digits(value, 6);
  if (axis.unit === 'count' && scale.size === 1 && values.every(Number.isInteger)) option.minInterval = 1;
  if (axis.unit === 'share' && low > -1e-6 && high > 0.8 && high < 1.001)
    Object.assign(option, {min: 0, max: 100, interval: 25});
  if (axis.ticks.length) {
    const margin = (high - low || 1) / 25;
    Object.assign(option, {min: low - margin, max: high + margin, splitLine: {show: false}});
    option.axisLabel.customValues = [...names.keys()];
  }
  return {size: scale.size, option, describe: value => names.get(value) ?? readable(axis.unit, value)};
}

/** Dashed lines across a chart, and unseen points that stretch its axes to them. */
function guideSeries(guides, x, y, position, [anyX, anyY]) {
  const place = guide => guide.level ? {yAxis: guide.at / y.size} : {xAxis: guide.at / x.size};
  return {
    type: 'scatter',
    silent: true,
    symbolSize: 0,
    tooltip: {show: false},
    data: guides.map(guide => guide.level ? [anyX, guide.at / y.size] : [guide.at / x.size, anyY]),
    markLine: {
      symbol: 'none',
      silent: true,
      precision: 9,
      lineStyle: {color: colour('ink'), type: 'dashed', width: 1},
      label: {
        color: colour('ink'),
        backgroundColor: colour('card'),
        padding: 1,
        position,
        formatter: ({dataIndex}) => guides[dataIndex].label
      },
      data: guides.map(place),
    },
  };
}

/** One entry a name, in the order that they first come. */
function legendOf(items) {
  return [...new Map(items.filter(item => item.name).map(item => [item.name, item])).values()];
}
