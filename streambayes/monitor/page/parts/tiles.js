// The headline figures.

const tile = (id, name, figure, remark, mood) =>
  element("div", { class: "tile", "data-key": id }, name, element("b", { id, class: mood }, figure), note(remark));

function showTiles(status, line) {
  fill("tiles", ...(line?.view ? lineTiles(line) : []), ...(report ? [] : serviceTiles(status)));
}

function* lineTiles(line) {
  const { scores, labelled } = line.view;
  const { estimated, recent } = scores;
  if (scores.scored) {
    const unknown = "some decisions have no label";
    const latest = recent.estimated.accuracy == null ? unknown : `last ${counted(recent.scored, "label")}`;
    yield tile("recent-accuracy", "Recent accuracy", percent(recent.estimated.accuracy), latest);
    const likely = estimated.accuracy == null ? unknown : `likely ${interval(estimated.accuracy_interval)}`;
    yield tile("overall-accuracy", "Overall accuracy", percent(estimated.accuracy), likely);
  }
  if (estimated.accuracy == null && scores.expected_accuracy != null)
    yield tile("expected-accuracy", "Expected accuracy", percent(scores.expected_accuracy), "the model's own guess");
  if (scores.mean_cost != null) yield tile("mean-cost", "Mean cost", decimal(scores.mean_cost), "of a labelled item");
  yield tile("rows", "Readings", whole(scores.rows), `${whole(scores.foreign)} flagged foreign`);
  if (report) yield tile("labelled", "Labelled", percent(scores.labels / (scores.rows || 1)), "of the readings");
  else {
    yield tile("labelled", "Labelled", percent(labelled), "of the latest readings");
    if (line.silent) yield tile("rate", "Throughput", "0", silence(line).toLowerCase(), "bad");
    else yield tile("rate", "Throughput", rate(line.readings_per_second), "readings a second");
  }
}

function* serviceTiles({ lag, dead_letters: refused, lately, labels_topic: labels }) {
  if (labels?.seen) {
    const fate = `${whole(labels.taken)} taken here, ${whole(labels.pending)} pending`;
    yield tile("labels-topic", "Labels topic", whole(labels.seen), fate);
  }
  if (lag != null) yield tile("lag", "Lag", whole(lag), "messages, all lines");
  yield tile("dead-letters", "Refused", whole(refused), "messages, all lines", lately.dead_letters > 0 && "warn");
}
