// Where the labelled items of each class went: to which bins and, if that differs, to which predictions.

const MOST_IN_MATRIX = 60;
const MOST_MISTAKES = 8;
const DIGIT_EMS = 0.64; // The width of a digit, in a wide font.

function showMixUps({ view }, scores) {
  const [classes, bins] = [view.class_names.toSorted(naturally), binNames(view)];
  if (reveal("mix-ups-part", scores.scored)) {
    const period = scores === view.scores ? "over the whole run" : `over the last ${counted(scores.scored, "label")}`;
    showMatrix("mix-ups", scores.decision_confusion, classes, bins, "went to");
    fill(
      "mix-ups-hint",
      `The labelled items, ${period}. Each row is a true class, and each column a bin. Blue is right, orange wrong`,
      bins.some((name) => !classes.includes(name)) ? ", and grey a decision that is no class's bin." : ".",
      sampleCaution(view.scores),
      classes.length > MOST_IN_MATRIX && ` The ${MOST_IN_MATRIX} commonest of ${classes.length} classes are shown.`,
    );
  }
  if (!reveal("predictions-part", scores.scored && view.decisions_differ)) return;
  showMatrix("predictions", scores.confusion, classes, classes, "predicted as");
  const shares = (name) => ["precision", "recall"].map((key) => bar(own(scores.per_class, name)[key]));
  const rows = classes.map((name) => row(name, named(name), ...shares(name)));
  fill("precision", table(["Class", "Precision", "Recall"], rows));
}

// `counts` are by true class and column.
function showMatrix(id, counts, classes, columns, verb) {
  const times = (truth, column) => own(own(counts, truth), column) ?? 0;
  const totals = new Map(classes.map((name) => [name, sum(Object.values(own(counts, name) ?? {}))]));
  const common = new Set(classes.toSorted((a, b) => totals.get(b) - totals.get(a)).slice(0, MOST_IN_MATRIX));
  const down = classes.filter((name) => common.has(name));
  const across = columns.filter((name) => common.has(name) || !totals.has(name));
  const short = shortNames([...new Set([...classes, ...columns])], 26);
  const heading = (name) => named(short.get(name), name);
  const entry = (truth, column) => {
    const count = times(truth, column);
    if (!count) return element("td");
    const hue = truth === column ? "70, 150, 215" : totals.has(column) ? "230, 110, 30" : "120, 130, 145";
    const style = `background: rgba(${hue}, ${(0.08 + 0.6 * Math.sqrt(count / totals.get(truth))).toFixed(2)})`;
    return element("td", { style, title: `${truth} ${verb} ${column}` }, whole(count));
  };
  const letters = Math.max(...[...short.values()].map(({ length }) => length));
  const { kind, blocks } = fitted(
    across,
    letters,
    whole(Math.max(...totals.values())).length,
    byId(id).parentNode.clientWidth,
  );
  const tables = blocks.map((block) => {
    const filled = down.filter((truth) => blocks.length === 1 || block.some((column) => times(truth, column)));
    const rows = filled.map((truth) => row(truth, heading(truth), ...block.map((column) => entry(truth, column))));
    return table(["True class", ...block.map(heading)], rows, `matrix ${kind}`);
  });
  fill(id, ...tables);
  fill(
    `${id}-mistakes`,
    mistakes(counts, totals, (a, b) => [heading(a), element("em", {}, ` ${verb} `), heading(b)]),
  );
}

// Paper cannot scroll, and an edge would cut a figure. So a wide matrix gets small type, and then blocks of columns.
function fitted(columns, letters, digits, width) {
  if ((columns.length + 1) * (Math.max(letters, digits, 9) * 14 * DIGIT_EMS + 16) <= width)
    return { kind: "", blocks: [columns] };
  const names = Math.min(Math.max(letters, 9) * 11 * DIGIT_EMS, 0.4 * width) + 10;
  const room = Math.floor((width - names) / (Math.max(digits, 2) * 11 * DIGIT_EMS + 5));
  const size = Math.ceil(columns.length / Math.ceil(columns.length / Math.max(room, 1)));
  const blocks = Map.groupBy(columns, (_, place) => Math.floor(place / size));
  return { kind: room > 2 * columns.length ? "turned" : "turned dense", blocks: [...blocks.values()] };
}

function mistakes(counts, totals, words) {
  const rows = [...totals.keys()]
    .flatMap((truth) => Object.entries(own(counts, truth) ?? {}).map(([column, count]) => ({ truth, column, count })))
    .filter(({ truth, column, count }) => count && truth !== column && totals.has(column))
    .sort((a, b) => b.count - a.count)
    .slice(0, Math.min(MOST_MISTAKES, totals.size))
    .map(({ truth, column, count }) => {
      const figures = [whole(count), percent(count / totals.get(truth))].map((figure) => cell(figure));
      return row(null, element("span", {}, ...words(truth, column)), ...figures);
    });
  return rows.length > 0 && table(["Commonest mistakes", "Times", "Of that class"], rows, "mistakes");
}
