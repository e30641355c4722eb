// What is shown, and when. A report holds its data; the live page asks for it once a second.

const REFRESH_MS = 1000;
const STALE_SECONDS = 10;
const MOST_LISTED = 200;

const report = JSON.parse(byId("data").textContent);
const picked = { line: new URLSearchParams(location.hash.slice(1)).toString(), features: new Map() };
const noun = report?.noun ?? "Line";
let latest = report;

const lineKey = ({ name, partition }) =>
  new URLSearchParams(partition == null ? { line: name } : { line: name, partition }).toString();
const lineName = (line) => (latest.partitions?.length > 1 ? `${line.name} (partition ${line.partition})` : line.name);

function show() {
  const viewed = latest.lines.filter((line) => line.view);
  const line = viewed.find((each) => lineKey(each) === picked.line) ?? viewed[0];
  const has = { line, service: !report, several: latest.lines.length > 1 };
  for (const section of document.querySelectorAll("[data-needs]")) section.hidden = !has[section.dataset.needs];
  showScope(line);
  showVerdict(line);
  showTiles(latest, line);
  if (line) showLine(line);
  if (has.several) showLines();
  if (!report) {
    drawThroughput(latest.throughput);
    const causes = latest.causes.map((cause) => element("li", {}, cause));
    fill("causes", causes.length ? causes : [element("p", { className: "empty" }, "None so far.")]);
  }
}

function showScope(line) {
  const held = latest.partitions;
  let scope = report ? `Replay of ${report.source}` : "Live";
  if (held?.length === 0) scope = "Live. This worker holds no partition now.";
  else if (held)
    scope = `Live. This worker holds partition${held.length > 1 ? "s" : ""} ${held.join(", ")}, and shows no others.`;
  byId("scope").textContent = scope;
  byId("picker").hidden = !line;
  byId("picker-name").textContent = noun;
  if (line)
    fillSelect(
      "line",
      latest.lines.map((each) => [lineKey(each), lineName(each)]),
      lineKey(line),
    );
  document.title = `${report?.source ?? line?.name ?? "Live"} · streambayes`;
}

function verdict(line) {
  if (!report && !latest.ready)
    return ["", "Starting: the service is compiling, restoring its state or waiting for its broker."];
  if (!line) return ["", "No readings yet. A line appears here with its first reading."];
  const active = line.view.alarms.filter((alarm) => alarm.cleared == null);
  const others = report ? 0 : latest.lines.filter((each) => each !== line && each.active_alarms).length;
  const elsewhere = others ? ` Alarms are active on ${counted(others, "other line")}, listed below.` : "";
  if (active.length) {
    const named = [...new Set(active.map(({ title }) => title))].map((title) => {
      const features = active.filter((alarm) => alarm.title === title).flatMap(({ feature }) => feature ?? []);
      return features.length ? `${title}: ${shortened(features.join(", "), 120)}` : title;
    });
    return ["bad", `${report ? "Alarms at the end" : "Alarm"}. ${named.join(". ")}.${elsewhere}`];
  }
  if (others) return ["bad", `No alarm is active on this line.${elsewhere}`];
  if (!line.view.scores.classes.length)
    return ["", "Readings are coming, but no label has. The model cannot sort until it has had some."];
  const earlier = line.view.alarms.length ? " Earlier ones have cleared." : "";
  return ["good", `No alarm is active${report ? " at the end" : ""}.${earlier}`];
}

function showVerdict(line) {
  const [mood, text] = verdict(line);
  byId("verdict").className = `banner ${mood}`;
  fill("verdict", [text]);
  byId("caution").hidden = !line?.caution;
  fill("caution", [line?.caution ?? ""]);
}

function showLine(line) {
  const { view } = line;
  const classes = view.class_names;
  const colours = new Map(classes.map((name, place) => [name, colour(place)]));
  const inOrder = [...classes].sort(new Intl.Collator("en", { numeric: true }).compare);
  const recent = byId("period").value === "recent";
  const scores = recent ? view.scores.recent : view.scores;
  drawAccuracy(view, byId("span").value, lineKey(line));
  showAlarms(view.alarms, Boolean(report));
  showMap(line, inOrder, colours);
  showClasses(scores, view.scores.decisions, inOrder, colours);
  showConfusion(scores, inOrder, recent ? `over the last ${whole(scores.scored)} labels` : "over the whole run");
  showDetails(latest, view);
}

function showMap(line, classes, colours) {
  const { map } = line.view;
  byId("axes").hidden = byId("map-hint").hidden = !map;
  if (!map) return drawMap(null);
  const [across, up] = ["across", "up"].map((id, place) => {
    const chosen = map.features.indexOf(picked.features.get(id));
    const feature = chosen >= 0 ? chosen : map.suggested[place];
    if (line.scored >= 200) picked.features.set(id, map.features[feature]); // From here on the axes hold still.
    fillSelect(
      id,
      map.features.map((name) => [name, name]),
      map.features[feature],
    );
    return feature;
  });
  byId("map-hint").textContent =
    "An ellipse holds about nine in ten of a class. Dots are the latest readings, coloured by prediction." +
    (map.foreign[across].length ? " Crosses are the latest foreign objects; at the edge, they lie beyond it." : "") +
    (map.features_left_off ? ` The ${map.features.length} most telling features can be picked.` : "");
  const many = classes.length > MOST_IN_LEGEND;
  const singled = many && classes.includes(byId("singled").value) ? byId("singled").value : null;
  byId("single-out").hidden = !many;
  fillSelect("singled", [["", "All"], ...classes.map((name) => [name, name])], singled ?? "");
  drawMap(map, across, up, colours, singled, lineKey(line));
}

function showLines() {
  const listed = [...latest.lines]
    .sort((a, b) => Boolean(b.active_alarms) - Boolean(a.active_alarms))
    .slice(0, MOST_LISTED);
  const some =
    listed.length < latest.lines.length ? `: ${listed.length} of ${whole(latest.lines.length)}, alarms first` : "";
  byId("lines-title").textContent = `${noun}s${some}`;
  const rows = listed.map((line) => [
    element("button", { value: lineKey(line) }, lineName(line)),
    whole(line.readings),
    whole(line.active_alarms),
    bar(line.accuracy),
  ]);
  fillTable("lines", [noun, "Readings", "Active alarms", "Overall accuracy"], rows);
}

function pickLine(key) {
  picked.line = location.hash = key;
  scrollTo(0, 0);
  if (report) show();
  else refresh();
}

async function refresh() {
  const asked = picked.line;
  let trouble = "";
  try {
    const response = await fetch(`api/status?${asked}`, { signal: AbortSignal.timeout(1000 * STALE_SECONDS) });
    if (!response.ok) throw new Error(response.statusText);
    const age = Number(response.headers.get("Age"));
    if (age > STALE_SECONDS) trouble = `The service is busy or stuck. These figures are ${whole(age)} seconds old.`;
    const status = await response.json();
    if (asked !== picked.line) return;
    latest = status;
  } catch {
    trouble = "The service does not answer, so these figures are out of date. The page keeps trying.";
  }
  byId("connection").hidden = !trouble;
  fill("connection", [trouble]);
  document.body.classList.toggle("stale", Boolean(trouble));
  if (latest) show();
}

async function keepFresh() {
  try {
    if (!document.hidden || !latest) await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}

byId("line").addEventListener("change", ({ target }) => pickLine(target.value));
byId("lines").addEventListener("click", ({ target }) => target.matches("button") && pickLine(target.value));
for (const id of ["span", "period", "singled"]) byId(id).addEventListener("change", show);
for (const id of ["across", "up"]) {
  byId(id).addEventListener("change", ({ target }) => {
    picked.features.set(id, target.value);
    show();
  });
}
if (report) show();
else keepFresh();
