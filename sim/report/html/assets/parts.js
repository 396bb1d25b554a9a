// The cluster as a tree of parts, each coloured by the utilization of the hop to it.

const FULLNESS =
    [[0, 'under 25% used'], [0.25, '25 to 50%'], [0.5, '50 to 75%'], [0.75, '75 to 90%'], [0.9, 'over 90%']];
const fullnessColour = part =>
    part.full === null ? 'faint' : `full${FULLNESS.findLastIndex(([from]) => part.full >= from)}`;

/** Left to right, or on a phone as an indented list. Gives each part a box, and a path from its parent's. */
function placeParts(parts, width) {
  const depthOf = index => parts[index].parent < 0 ? 0 : depthOf(parts[index].parent) + 1;
  const columns = extent(parts.map((part, index) => depthOf(index)))[1] + 1;
  const listed = width / columns < 150;
  const [gap, height, pitch] = [22, 60, 70];
  const across = Math.min(250, (width + gap) / columns - gap);
  const boxes = [];
  let row = 0;
  const place = index => {
    const depth = depthOf(index);
    const children = [...parts.keys()].filter(other => parts[other].parent === index);
    const own = listed || !children.length ? row++ * pitch : null;
    children.forEach(place);
    const y = own ?? (boxes[children[0]].y + boxes[children.at(-1)].y) / 2;
    boxes[index] = listed ? {x: depth * 22, y, width: width - depth * 22, height} :
                            {x: depth * (across + gap), y, width: across, height};
  };
  place(0);
  const paths = parts.map((part, index) => {
    const [from, to] = [boxes[part.parent], boxes[index]];
    if (!from) return [];
    const trunk = listed ? from.x + 11 : to.x - gap * 0.7;
    const start = listed ? [[trunk, from.y + height]] :
                           [[from.x + from.width, from.y + height / 2], [trunk, from.y + height / 2]];
    return [...start, [trunk, to.y + height / 2], [to.x, to.y + height / 2]];
  });
  return {boxes, paths, height: row * pitch - (pitch - height)};
}

painters.parts = ({parts}, width) => {
  const {boxes, paths, height} = placeParts(parts, width - 2);
  const line = (points, stroke, lineWidth) =>
      ({type: 'polyline', silent: true, shape: {points}, style: {stroke, lineWidth, fill: 'none'}});
  const renderItem = ({dataIndex}) => {
    const [part, at, path] = [parts[dataIndex], boxes[dataIndex], paths[dataIndex]];
    const fill = colour(fullnessColour(part));
    const frame = box(at.x, at.y, at.width, at.height, colour('page'), 6);
    Object.assign(frame.style, {stroke: fill, lineWidth: 1.5});
    const words = (text, down, style) =>
        label(text, at.x + 10, at.y + down, {width: at.width - 16, ...style});
    const children = [
      line(path.slice(0, -1), colour('faint'), 1.5),
      line(path.slice(-2), fill, 6),
      frame,
      box(at.x + 1, at.y + at.height - 5, (at.width - 2) * (part.full ?? 0), 4.5, fill, 2),
      words(part.name, 14, {fontWeight: 700}),
      words(part.about, 30, {fontSize: 11.5, fill: colour('muted')}),
      words(part.load, 45, {fontSize: 11.5}),
    ];
    return {...shapes(children), x: 1, y: 1};
  };
  const describe = ({dataIndex}) => tip(parts[dataIndex].name, [
    parts[dataIndex].about,
    ...(parts[dataIndex].hops.length ? parts[dataIndex].hops : [parts[dataIndex].load])
  ]);
  return {
    height: height + 2,
    legend: FULLNESS.map(([, name], level) => ({name, colour: `full${level}`})),
    stops: boxes.map((at, dataIndex) => [{
                       at: 0,
                       area: () => [at.x + 1, at.y + 1, at.width, at.height],
                       describe: () => describe({dataIndex}),
                     }]),
    option: {
      tooltip: tooltip('item', describe),
      series: {type: 'custom', coordinateSystem: 'none', renderItem, data: [...parts.keys()]},
    },
  };
};
