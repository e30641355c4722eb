// Accuracy over time, with the baselines and the alarms.

const MARK_PIXELS = 26;
const accuracyChart = new Chart("accuracy", "x");

const hasShares = (shares) => shares.some((share) => share != null);

function curve(x, y, name, line) {
  // A point with no neighbour would be invisible in a line.
  const size = y.map((share, place) => (y[place - 1] == null && y[place + 1] == null ? 6 : 0));
  const marker = { size, color: line.color, opacity: 1, line: { width: 0 } };
  return { x, y, name: literal(name), line, marker, mode: "lines+markers", hoverinfo: "x+y+name", yhoverformat: ".1%" };
}

function readingsAxis(first, last) {
  return axis("Readings", [first, Math.max(last, first + 1)], {
    tickformat: last < 1e6 ? ",d" : "~s",
    hoverformat: ",d",
    tickangle: 0,
  });
}

// The recent accuracy, as a full line where labels came and a pale one between.
function recentCurves({ readings, recent, fresh }, name, line) {
  const broken = (values) => values.flatMap((value, place) => (fresh[place] ? [value] : [null, value]));
  const full = { ...curve(broken(readings), broken(recent), name, line), mode: "lines" };
  return [full, { ...curve(readings, recent, name, { ...line, width: 1.5 }), opacity: 0.35, hoverinfo: "skip" }];
}

function showAccuracy({ view, key }) {
  if (!reveal("accuracy-part", hasShares(view.history.whole.overall))) return;
  const span = (byId("span").value = choice("span") === "latest" ? "latest" : "");
  const curves = view.history[span || "whole"];
  const [first, last] = [curves.readings[0], curves.readings.at(-1)];
  const [recent, pale] = recentCurves(curves, `Last ${counted(curves.span, "label")}`, { color: BLUE, width: 2.5 });
  const others = [
    ["overall", "Overall", { color: INK, width: 1.5 }],
    ["majority", "Guessing the commonest class", { color: "#8a96a3", width: 1.5, dash: "dash" }],
    ["repeat_last", "Repeating the last label", { color: "#b08a3e", width: 1.5, dash: "dot" }],
  ]
    .filter(([kind]) => hasShares(curves[kind]))
    .map(([kind, name, line]) => curve(curves.readings, curves[kind], name, line));
  const earlier = view.earlier_alarms.filter((stretch) => stretch.last >= first);
  fill(
    "accuracy-hint",
    "The share of right predictions, beside guesses that use no sensor.",
    curves.fresh.some((fresh, place) => !fresh && curves.recent[place] != null && place < curves.fresh.length - 1) &&
      " The blue curve is pale where no label came.",
    view.alarms.length > 0 && " Numbers mark alarms.",
    earlier.length > 0 && " Shaded stretches had older alarms, which are not listed.",
  );
  fill("accuracy-legend", ...[recent, ...others].map(({ name, line }) => legendKey(name, line)));
  accuracyChart.draw(`${key} ${span}`, ({ x: [from, to] = [first, last], y }, width) => {
    const alarms = groupedAlarms(view).filter(({ reading }) => reading >= from && reading <= to);
    const look = {
      yref: "paper",
      y0: 0,
      y1: 1,
      layer: "below",
      line: { color: "#eabab1", width: 1 },
      fillcolor: "#fbe6e1",
    };
    const shapes = [
      ...earlier.map(({ first: x0, last: x1 }) => ({ type: "rect", x0, x1, ...look })),
      ...alarms.map(({ reading }) => ({ type: "line", x0: reading, x1: reading, ...look })),
    ];
    const ticks = y ? {} : { tickvals: [0, 0.2, 0.4, 0.6, 0.8, 1] };
    const marks = alarmMarks(alarms, ((to - from) * MARK_PIXELS) / (width - 60), y ? y[1] - (y[1] - y[0]) / 20 : 1.09);
    const yaxis = axis("", [-0.02, 1.15], { tickformat: ".3~%", ...ticks });
    return [[recent, pale, ...others, marks], { xaxis: readingsAxis(first, last), yaxis, shapes }];
  });
}

// Alarms that are too close for a mark each share one.
function alarmMarks(alarms, gap, height) {
  const marks = [];
  for (const alarm of alarms) {
    if (marks.length && alarm.reading - marks.at(-1)[0].reading < gap) marks.at(-1).push(alarm);
    else marks.push([alarm]);
  }
  const words = ({ number, message }) => literal(shortened(`${number}. ${message}`, 100));
  return {
    x: marks.map(([alarm]) => alarm.reading),
    y: marks.map(() => height),
    text: marks.map(([alarm, more]) => `${alarm.number}${more ? "+" : ""}`),
    hovertext: marks.map((mark) => mark.slice(0, 10).map(words).join("<br>")),
    mode: "markers+text",
    marker: { size: 24, color: RED, line: { color: "white", width: 1 } },
    textfont: { color: "white", size: 9 },
    hoverinfo: "text",
    cliponaxis: false,
  };
}
