// The three charts.

const NINE_IN_TEN = Math.sqrt(-2 * Math.log(0.1)); // The radius that holds 90 % of a two-dimensional Gaussian.
const MOST_IN_LEGEND = 12;

const axis = (title, more = {}) => ({
  title: { text: literal(shortened(title, 50)), standoff: 6 },
  automargin: true,
  gridcolor: "#e9edf2",
  zeroline: false,
  ...more,
});

// Shows the chart, or else the reason why there is none.
function draw(id, traces, layout, reason) {
  byId(id).hidden = Boolean(reason);
  byId(`${id}-empty`).hidden = !reason;
  byId(`${id}-empty`).textContent = reason || "";
  if (reason) return;
  const common = {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2733" },
    margin: { l: 10, r: 10, t: 6, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  const config = { displayModeBar: false, responsive: true, typesetMath: false }; // A name's $ signs are no formula.
  Plotly.react(id, traces, { ...common, ...layout }, config);
}

// Alarms that are too close for a mark each share one.
function crowded(alarms, gap) {
  const marks = [];
  for (const alarm of alarms) {
    if (marks.length && alarm.reading - marks.at(-1)[0].reading < gap) marks.at(-1).push(alarm);
    else marks.push([alarm]);
  }
  return marks;
}

function drawAccuracy(view, span, identity) {
  const curves = view.history[span];
  const [first, last] = [curves.readings[0], curves.readings.at(-1)];
  const curve = (key, name, line) => ({
    x: curves.readings,
    y: curves[key],
    name,
    line,
    mode: "lines",
    hovertemplate: `${name}: %{y:.1%}<br>at reading %{x:,}<extra></extra>`,
  });
  const alarms = groupedAlarms(view.alarms).filter((alarm) => alarm.reading >= first);
  const marks = crowded(alarms, ((last - first) * 24) / (byId("accuracy").parentNode.clientWidth - 80));
  const traces = [
    curve("recent", `Last ${counted(curves.span, "label")}`, { color: "#0072b2", width: 2.5 }),
    curve("overall", "Overall", { color: "#1c2733", width: 1.5 }),
    curve("majority", "Guessing the commonest class", { color: "#8a96a3", width: 1.5, dash: "dash" }),
    curve("repeat_last", "Repeating the last label", { color: "#b08a3e", width: 1.5, dash: "dot" }),
    {
      x: marks.map(([alarm]) => alarm.reading),
      y: marks.map(() => 1.08),
      text: marks.map(([alarm, more]) => `${alarm.number}${more ? "+" : ""}`),
      hovertext: marks.map((mark) =>
        mark
          .slice(0, 10)
          .map((alarm) => literal(shortened(`${alarm.number}. ${alarm.message}`, 100)))
          .join("<br>"),
      ),
      mode: "markers+text",
      marker: { size: 22, color: ALARM_COLOUR, line: { color: "white", width: 1 } },
      textfont: { color: "white", size: 10 },
      hoverinfo: "text",
      showlegend: false,
      cliponaxis: false,
    },
  ];
  const line = { color: "rgba(194, 57, 31, 0.35)", width: 1 };
  const layout = {
    uirevision: `${identity} ${span}`,
    xaxis: axis("Readings", { range: [first, last], tickformat: last < 1e6 ? ",d" : "~s" }),
    yaxis: axis("", { range: [-0.02, 1.15], tickformat: ".0%", tickvals: [0, 0.2, 0.4, 0.6, 0.8, 1] }),
    shapes: alarms.map(({ reading }) => ({ type: "line", x0: reading, x1: reading, y0: 0, y1: 1.08, line })),
  };
  const nothing = !alarms.length && curves.overall.every((share) => share == null);
  draw("accuracy", traces, layout, nothing && "Accuracy shows once ten predictions have had their labels.");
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

function drawMap(map, across, up, colours, singled, identity) {
  if (!map) return draw("map", [], {}, "This chart shows once a reading with a number has had its label.");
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
    const rows = columns[across].map((_, row) => row).filter(keep);
    const [x, y] = [across, up].map((place) => rows.map((row) => columns[place][row]));
    const text = rows.map((_, place) => `${x[place]}, ${y[place]}`);
    return { x: inside(x, xRange), y: inside(y, yRange), text, mode: "markers", hoverinfo: "text+name" };
  };
  const few = map.classes.length <= MOST_IN_LEGEND;
  const traces = map.classes.flatMap((each, place) => {
    const color = colours.get(each.name);
    const name = literal(shortened(each.name, 30));
    const opacity = singled == null || singled === each.name ? 1 : 0.15;
    const shared = { name, opacity, legendgroup: `${place}`, hoverlabel: { namelength: -1 } };
    const line = { color, width: few || singled === each.name ? 2 : 0.8 };
    const dots = points(map.readings, (row) => map.predictions[row] === each.code);
    return [
      { ...shared, ...outlines[place], mode: "lines", line, hoverinfo: "name", showlegend: few },
      { ...shared, ...dots, marker: { color, size: 6, opacity: 0.7 }, showlegend: false },
    ];
  });
  const marker = { symbol: "x", size: 9, color: ALARM_COLOUR };
  traces.push({ ...points(map.foreign, () => true), name: "foreign object", marker });
  const named = few ? [] : map.classes.filter(({ name }) => singled == null || singled === name);
  traces.push({
    x: named.map(({ mean }) => mean[across]),
    y: named.map(({ mean }) => mean[up]),
    text: named.map(({ name }) => literal(shortened(name, 12))),
    textfont: { size: 11, weight: 600, shadow: "auto" },
    mode: "text",
    hoverinfo: "skip",
    showlegend: false,
  });
  draw("map", traces, {
    uirevision: `${identity} ${across} ${up}`,
    showlegend: true,
    xaxis: axis(map.features[across], { range: xRange }),
    yaxis: axis(map.features[up], { range: yRange }),
  });
}

function drawThroughput({ time, readings_per_second: rates }) {
  const x = time.map((seconds) => new Date(1000 * seconds));
  const line = { color: "#0072b2", width: 1.5 };
  const trace = { x, y: rates, line, mode: "lines", hovertemplate: "%{y:,.0f} a second<extra></extra>" };
  const layout = {
    xaxis: axis("", { type: "date", tickformat: "%H:%M:%S", ticks: "outside", nticks: 6, fixedrange: true }),
    yaxis: axis("", { range: [0, 1.15 * Math.max(1, ...rates)], nticks: 4, fixedrange: true }),
  };
  draw("throughput", [trace], layout, !rates.some((rate) => rate > 0) && "No readings in this time.");
}
