// The classes as learned, and the latest readings, on two features.

const NINE_IN_TEN = Math.sqrt(-2 * Math.log(0.1)); // The radius that holds 90 % of a two-dimensional Gaussian.
const mapChart = new Chart("map", "xy");
const suggestions = new Map(); // By line. Once it has had some labels they hold still, so the axes do not jump.

function showMap(line) {
  const { map, class_names: classes } = line.view;
  if (!reveal("map-part", map)) return;
  if (line.scored < 200 || !suggestions.has(line.key))
    suggestions.set(
      line.key,
      map.suggested.map((place) => map.features[place]),
    );
  const features = shortNames(map.features, 30);
  const [across, up] = ["across", "up"].map((id, place) => {
    const offers = [choice(id), suggestions.get(line.key)[place], map.features[map.suggested[place]]];
    const name = offers.find((each) => features.has(each));
    fillSelect(id, [...features], name);
    return map.features.indexOf(name);
  });
  const many = classes.length > MOST_IN_LEGEND;
  const short = shortNames(classes.toSorted(naturally), 30);
  const singled = short.has(choice("singled")) ? choice("singled") : null;
  fillSelect("singled", [["", "All"], ...short], singled ?? "");
  const [colours, foreign] = [classColours(line.view), map.foreign[across].length > 0];
  fill(
    "map-hint",
    "An ellipse holds about nine in ten of a class. Dots are the latest readings, coloured by prediction.",
    !map.readings[across].some((value, at) => value != null && map.readings[up][at] != null) &&
      " None of them has both features.",
    foreign && " Crosses are the latest foreign objects; at the edge, they lie beyond it.",
    map.features_left_off > 0 && ` The ${map.features.length} most telling features can be picked.`,
  );
  fill("map-legend", ...(many ? [] : [...short]).map(([name, text]) => legendKey(text, { color: colours.get(name) })));
  const titles = [across, up].map((place) => features.get(map.features[place]));
  mapChart.draw(JSON.stringify([line.key, titles]), (zoom) =>
    classMap(map, { across, up, titles, colours, short, singled, many, zoom }),
  );
}

function classMap(map, { across, up, titles, colours, short, singled, many, zoom }) {
  const outlines = map.classes.map((each) => ellipse(each, across, up));
  const xRange = extent(
    outlines.flatMap(({ x }) => x),
    map.readings[across],
  );
  const yRange = extent(
    outlines.flatMap(({ y }) => y),
    map.readings[up],
  );
  const points = (columns, keep) => {
    const rows = [...columns[across].keys()].filter(keep);
    const [x, y] = [across, up].map((place) => rows.map((at) => columns[place][at]));
    const text = rows.map((_, place) => `${x[place]}, ${y[place]}`);
    return {
      x: zoom.x ? x : inside(x, xRange),
      y: zoom.y ? y : inside(y, yRange),
      text,
      mode: "markers",
      hoverinfo: "text+name",
    };
  };
  const traces = map.classes.flatMap(({ name, code }, place) => {
    const color = colours.get(name);
    const shared = { name: literal(short.get(name)), opacity: (singled ?? name) === name ? 1 : 0.15 };
    const line = { color, width: !many || singled === name ? 2 : 0.8 };
    const dots = points(map.readings, (at) => map.predictions[at] === code);
    return [
      { ...shared, ...outlines[place], mode: "lines", line, hoverinfo: "name" },
      { ...shared, ...dots, marker: { color, size: 6, opacity: 0.7 } },
    ];
  });
  const labelled = map.classes.filter(({ name }) => many && (singled ?? name) === name);
  const shortest = shortNames([...short.keys()], singled ? 30 : 6);
  traces.push(
    { ...points(map.foreign, () => true), name: "foreign object", marker: { symbol: "x", size: 9, color: RED } },
    {
      x: labelled.map(({ mean }) => mean[across]),
      y: labelled.map(({ mean }) => mean[up]),
      text: labelled.map(({ name }) => literal(shortest.get(name))),
      textfont: { size: 11, weight: 600, shadow: "auto" },
      mode: "text",
      hoverinfo: "skip",
    },
  );
  return [traces, { xaxis: axis(titles[0], xRange), yaxis: axis(titles[1], yRange) }];
}

function ellipse({ mean, covariance }, across, up) {
  if ([mean[across], mean[up], covariance[across][across], covariance[up][up]].includes(null)) return { x: [], y: [] };
  const [wide, high] = [across, up].map((place) => Math.sqrt(Math.max(covariance[place][place], 0)));
  const phase = Math.acos(Math.max(-1, Math.min(1, covariance[across][up] / wide / high || 0)));
  const angles = Array.from({ length: 49 }, (_, step) => (step * Math.PI) / 24);
  return {
    x: angles.map((angle) => mean[across] + NINE_IN_TEN * wide * Math.cos(angle)),
    y: angles.map((angle) => mean[up] + NINE_IN_TEN * high * Math.cos(angle - phase)),
  };
}

// Room for the ellipses and nearly all readings, so that one glitch does not squash the picture.
function extent(outlines, readings) {
  const sorted = readings.filter((value) => value != null).sort((a, b) => a - b);
  const spared = Math.floor(sorted.length / 50);
  const values = [...outlines, ...sorted.slice(spared, sorted.length - spared)];
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const margin = 0.12 * (high - low) || 1;
  return [low - margin, high + margin];
}

// What lies beyond the chart is drawn just within its edge.
function inside(values, [low, high]) {
  const gap = (high - low) / 50;
  return values.map((value) => (value == null ? null : Math.max(low + gap, Math.min(high - gap, value))));
}
