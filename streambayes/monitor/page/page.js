// What is shown, and when. A report holds its data; the live page asks for it once a second.

const REFRESH_MS = 1000;
const STALE_SECONDS = 10;

const report = JSON.parse(byId("data").textContent);
let latest = report && prepared(report);

// Gives each line a key, and a title that tells it from those of the same name in other partitions.
function prepared(status) {
  const used = status.lines.filter((line) => !line.spare || line.view);
  const byName = Map.groupBy(used, ({ name }) => name);
  const lines = used.map((line) => {
    const shared = byName.get(line.name).length > 1;
    const title = shared ? `${line.name} (partition ${line.partition})` : line.name;
    return { ...line, shared, title, key: `${line.partition ?? 0} ${line.name}` };
  });
  return { noun: "Line", ...status, lines };
}

function show() {
  if (!latest) return;
  const fitting = latest.lines.filter(isChosen);
  const line = fitting.find(({ view }) => view) ?? fitting[0];
  showHeading(latest, line);
  showBanner(latest, line);
  showLines(latest, line);
  showComparison(latest, line);
  reveal("line-title", line && latest.lines.length > 1);
  fill("line-title", line && `${latest.noun} ${line.title}`);
  showTiles(latest, line);
  if (reveal("line-parts", line?.view)) showLine(line);
  showService(latest, line);
  showRecording();
}

function showLine(line) {
  byId("period").value = choice("period") === "recent" ? "recent" : "";
  const scores = byId("period").value ? line.view.scores.recent : line.view.scores;
  // A chart takes the width that its neighbour leaves, so that is shown first.
  showBins(line, scores);
  showTradeOff(line);
  showAlarms(line);
  showAccuracy(line);
  showMixUps(line, scores);
  showSensors(line);
  showMap(line);
  showLearning(line);
  showDetails(line);
}

async function refresh() {
  const asked = lineQuery();
  let trouble = "";
  try {
    const response = await fetch(`api/status?${asked}`, { signal: AbortSignal.timeout(1000 * STALE_SECONDS) });
    if (!response.ok) throw new Error(response.statusText);
    const age = Number(response.headers.get("Age"));
    if (age > STALE_SECONDS) trouble = `The service is busy or stuck. These figures are ${duration(age)} old.`;
    const status = await response.json();
    if (asked !== lineQuery()) return;
    latest = prepared(status);
  } catch {
    trouble = "The service does not answer, so these figures are out of date. The page keeps trying.";
  }
  reveal("connection", trouble);
  fill("connection", trouble);
  document.body.classList.toggle("stale", Boolean(trouble));
  show();
}

async function keepFresh() {
  try {
    if (!document.hidden || !latest) await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}

addEventListener("hashchange", () => {
  show();
  if (!report) refresh();
});
byId("line").addEventListener("change", ({ target }) => {
  const line = latest.lines.find(({ key }) => key === target.value);
  if (line) location.hash = address(lineChoices(line));
});
for (const id of ["span", "period", "across", "up", "singled"]) {
  byId(id).addEventListener("change", ({ target }) => {
    const axes = id === "across" || id === "up" ? { across: byId("across").value, up: byId("up").value } : {};
    history.replaceState(null, "", address({ ...axes, [id]: target.value }));
    show();
  });
}
// Charts are drawn at a fixed size, so the page takes a sheet's width before it is printed.
for (const moment of ["beforeprint", "afterprint"]) {
  addEventListener(moment, () => {
    document.body.classList.toggle("printing", moment === "beforeprint");
    show();
  });
}
addEventListener("resize", show);
if (report) show();
else keepFresh();
