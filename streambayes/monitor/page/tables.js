// The tiles, lists and tables.

const MOST_IN_MATRIX = 60;
const MOST_WITH_COUNTS = 10;

function showTiles(status, line) {
  const tiles = [];
  const tile = (id, name, figure, note) =>
    tiles.push(element("div", { className: "tile" }, name, element("b", { id }, figure), element("small", {}, note)));
  if (line) {
    const { scores, labelled } = line.view;
    const { estimated, recent } = scores;
    const unknown = scores.scored ? "some decisions have no label" : "no label yet";
    const expected = scores.expected_accuracy == null ? "" : `; the model expects ${percent(scores.expected_accuracy)}`;
    tile(
      "recent-accuracy",
      "Recent accuracy",
      percent(recent.estimated.accuracy),
      recent.estimated.accuracy == null ? unknown : `last ${whole(recent.scored)} labels`,
    );
    tile(
      "overall-accuracy",
      "Overall accuracy",
      percent(estimated.accuracy),
      estimated.accuracy == null ? unknown + expected : `likely ${interval(estimated.accuracy_interval)}`,
    );
    tile("rows", "Readings", whole(scores.rows), `${whole(scores.foreign)} flagged foreign`);
    if (status.source) tile("labelled", "Labelled", percent(scores.labels / (scores.rows || 1)), "of the readings");
    else tile("labelled", "Labelled", percent(labelled), "of the latest readings");
  }
  if (!status.source) {
    const rates = status.throughput.readings_per_second.slice(-3);
    const rate = rates.length ? rates.reduce((sum, each) => sum + each) / rates.length : null;
    tile("waiting", "Waiting", whole(line ? line.view.scores.waiting : status.waiting), "for their labels");
    tile("rate", "Throughput", whole(rate), "readings a second");
    if (status.lag != null) tile("lag", "Lag", whole(status.lag), "messages behind");
    tile("dead-letters", "Dead letters", whole(status.dead_letters), "messages refused");
  }
  fill("tiles", tiles);
}

function showAlarms(alarms, isReport) {
  const active = (alarm) => alarm.cleared == null;
  const entries = groupedAlarms(alarms).sort((a, b) => active(b) - active(a) || b.reading - a.reading);
  const items = entries.map((alarm) => {
    const when = `${alarm.time ? `${clockTime(alarm.time)}, at` : "At"} reading ${whole(alarm.reading)}.`;
    const going = isReport ? "Not cleared by the end." : "Still active.";
    const end = active(alarm) ? going : `Cleared at ${whole(alarm.cleared)}. ${alarm.outcome}`;
    const number = element("span", { className: "number" }, `${alarm.number}`);
    const className = active(alarm) ? "active" : "";
    return element("li", { className }, number, alarm.message, element("small", {}, `${when} ${end}`));
  });
  fill("alarms", items.length ? items : [element("p", { className: "empty" }, "No alarm has been raised.")]);
}

function bar(share) {
  const cell = element("td", { className: "bar" }, percent(share));
  cell.style.setProperty("--share", `${100 * (share ?? 0)}%`);
  return cell;
}

// `decisions` has the count of each, over the whole run.
function showClasses(scores, decisions, classes, colours) {
  const many = classes.length > MOST_IN_LEGEND;
  const differ = scores.mean_cost != null || Object.keys(decisions).some((name) => !classes.includes(name));
  const keys = differ ? ["precision", "recall"] : ["purity", "yield"];
  const shares = (name) => keys.map((key) => own(differ ? scores.per_class : scores.estimated.actions, name)?.[key]);
  const worse = (name) => Math.min(...shares(name).map((share) => share ?? 1));
  byId("classes-order").textContent = many ? `${classes.length} classes, the weakest first.` : "";
  const rows = (many ? [...classes].sort((a, b) => worse(a) - worse(b)) : classes).map((name) => {
    const swatch = element("i", { className: "swatch" });
    swatch.style.background = colours.get(name);
    const checked = whole(own(scores.per_class, name)?.count ?? 0);
    return [element("span", {}, swatch, name), checked, ...shares(name).map(bar)];
  });
  const headings = differ ? ["Precision of those", "Recall of those"] : ["Purity", "Yield"];
  fillTable("classes", ["Class", "Checked", ...headings], rows);
  const total = Object.values(decisions).reduce((sum, count) => sum + count, 0) || 1;
  const actions = Object.entries(scores.estimated.actions).map(([name, figures]) => [
    name,
    percent((own(decisions, name) ?? 0) / total),
    bar(figures.purity),
    interval(figures.purity_interval),
    bar(figures.yield),
  ]);
  fillTable("actions", ["Decision", "Share of run", "Purity", "Likely", "Yield"], differ ? actions : []);
}

function showConfusion(scores, classes, period) {
  const count = (truth, predicted) => own(own(scores.confusion, truth), predicted) ?? 0;
  const total = (name) => own(scores.per_class, name)?.count ?? 0;
  const commonest = new Set([...classes].sort((a, b) => total(b) - total(a)).slice(0, MOST_IN_MATRIX));
  const shown = classes.filter((name) => commonest.has(name));
  const dense = shown.length > MOST_WITH_COUNTS;
  const cell = (truth, predicted) => {
    const times = count(truth, predicted);
    const made = element(
      "td",
      { title: `${truth}, sorted as ${predicted}: ${whole(times)}` },
      times ? whole(times) : "",
    );
    const hue = truth === predicted ? "70, 150, 215" : "230, 110, 30";
    const depth = (dense ? 0.2 : 0.06) + 0.6 * Math.sqrt(times / total(truth));
    if (times) made.style.background = `rgba(${hue}, ${depth.toFixed(2)})`;
    return made;
  };
  byId("confusion").className = dense ? "dense" : "";
  fillTable(
    "confusion",
    [dense ? "" : "True ↓  Sorted as →", ...shown],
    shown.map((truth) => [
      element("span", { title: truth }, truth),
      ...shown.map((predicted) => cell(truth, predicted)),
    ]),
  );
  byId("confusion-hint").textContent =
    `Each row is a true class, and each column where its items went ${period}. Blue is right, orange wrong.` +
    (shown.length < classes.length ? ` The ${shown.length} commonest of ${classes.length} classes are shown.` : "");
  const mistakes = Object.entries(scores.confusion)
    .flatMap(([truth, row]) => Object.entries(row).map(([predicted, times]) => ({ truth, predicted, times })))
    .filter(({ truth, predicted, times }) => times && truth !== predicted)
    .sort((a, b) => b.times - a.times)
    .slice(0, Math.min(15, Math.max(4, shown.length)));
  fillTable(
    "mistakes",
    ["Commonest mistakes", "Times", "Of that class"],
    mistakes.map(({ truth, predicted, times }) => [
      `${truth} sorted as ${predicted}`,
      whole(times),
      percent(times / total(truth)),
    ]),
  );
}

function showDetails(status, { model, scores }) {
  const facts = [
    ...(status.roles ?? []).map(([role, names]) => [role, names.join(", ")]),
    ...(status.notes ?? []).map((note) => ["Note", note]),
    ["Model", `${model}, on ${counted(scores.features.length, "feature")}`],
    ["Scored", `${whole(scores.scored)} predictions had a label to check them against`],
  ];
  if (scores.scored) {
    facts.push(
      ["Sensors alone", `${percent(scores.sensors_alone_accuracy)} right, without using the order of the labels`],
      ["Balanced accuracy", `${percent(scores.balanced_accuracy)}, counting each class alike however rare it is`],
      ["Kappa", `${decimal(scores.kappa)}, where 0 is chance and 1 is perfect`],
      [
        "Kappa-M",
        `${decimal(scores.kappa_m)}, where 0 is guessing the commonest class (${percent(scores.baselines.majority)} right)`,
      ],
      [
        "Kappa-T",
        `${decimal(scores.kappa_t)}, where 0 is repeating the last label (${percent(scores.baselines.repeat_last)} right)`,
      ],
      ["Log loss", `${decimal(scores.log_loss)}, where lower means better probabilities`],
    );
  }
  if (scores.expected_accuracy != null)
    facts.push(["Expected accuracy", `${percent(scores.expected_accuracy)}, from the probabilities alone`]);
  if (scores.mean_cost != null) facts.push(["Mean cost", `${decimal(scores.mean_cost)} a decision`]);
  const troubles = [
    ["Unusable values", scores.invalid_values, "counted as missing"],
    ["Gave up waiting", scores.evicted, "readings left before any label came"],
    ["Doubted labels", scores.doubted_labels, "came in a burst that contradicted the model"],
    ["Corrected labels", scores.corrections, "replaced an earlier one"],
    ["Reused ids", scores.reused_ids, "readings took the place of one that was waiting"],
    ["Unmatched labels", scores.unknown_labels, "found no waiting reading"],
  ];
  for (const [name, count, words] of troubles) if (count) facts.push([name, `${whole(count)} ${words}`]);
  fill(
    "details",
    facts.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]),
  );
}
