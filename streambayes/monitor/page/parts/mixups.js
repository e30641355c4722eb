// Where the labelled items of each class went: to which bins and, if that differs, to which predictions.

const MOST_IN_MATRIX = 60;
const MOST_MISTAKES = 8;
const PRINTED_FIGURES = 78; // The digits and gaps that fit across a sheet, beside the rows' names.

function showMixUps({ view }, scores) {
  const classes = view.class_names.toSorted(naturally);
  const sent = scores.decision_confusion ?? scores.confusion;
  if (reveal("mix-ups-part", scores.scored)) {
    const period = scores === view.scores ? "over the whole run" : `over the last ${counted(scores.scored, "label")}`;
    const shown = showMatrix("mix-ups", sent, classes, binNames(view), "went to");
    fill(
      "mix-ups-hint",
      `The labelled items, ${period}. Each row is a true class, and each column a bin. Blue is right, orange wrong`,
      binNames(view).some((name) => !classes.includes(name)) ? ", and grey a decision that is no class's bin." : ".",
      shown < classes.length && ` The ${shown} commonest of ${classes.length} classes are shown.`,
    );
  }
  const differs = (truth) => classes.some((name) => times(sent, truth, name) !== times(scores.confusion, truth, name));
  if (!reveal("predictions-part", classes.some(differs))) return;
  showMatrix("predictions", scores.confusion, classes, classes, "predicted as");
  const shares = (name) => ["precision", "recall"].map((key) => bar(own(scores.per_class, name)[key]));
  fill(
    "precision",
    table(
      ["Class", "Precision", "Recall"],
      classes.map((name) => row(name, named(name), ...shares(name))),
    ),
  );
}

const times = (counts, truth, column) => own(own(counts, truth), column) ?? 0;

// Shows the counts, by true class and column, and the commonest mistakes. Returns how many classes have a row.
function showMatrix(id, counts, classes, columns, verb) {
  const totals = new Map(classes.map((name) => [name, sum(Object.values(own(counts, name) ?? {}))]));
  const common = new Set(classes.toSorted((a, b) => totals.get(b) - totals.get(a)).slice(0, MOST_IN_MATRIX));
  const down = classes.filter((name) => common.has(name));
  const across = columns.filter((name) => common.has(name) || !totals.has(name));
  const short = shortNames([...new Set([...classes, ...columns])], 26);
  const heading = (name) => named(short.get(name), name);
  const entry = (truth, column) => {
    const count = times(counts, truth, column);
    if (!count) return element("td");
    const hue = truth === column ? "70, 150, 215" : totals.has(column) ? "230, 110, 30" : "120, 130, 145";
    const style = `background: rgba(${hue}, ${(0.08 + 0.6 * Math.sqrt(count / totals.get(truth))).toFixed(2)})`;
    return element("td", { style, title: `${truth} ${verb} ${column}` }, whole(count));
  };
  const upright = across.length <= 6 && across.every((name) => short.get(name).length <= 10);
  const kind = `matrix ${upright ? "" : "turned"} ${across.length > 10 ? "dense" : ""}`;
  const blocks = printedBlocks(across, whole(Math.max(...totals.values())).length).map((block) => {
    const rows = down.map((truth) => row(truth, heading(truth), ...block.map((column) => entry(truth, column))));
    return table(["True class", ...block.map(heading)], rows, kind);
  });
  fill(id, ...blocks);
  const mistakes = classes
    .flatMap((truth) => Object.entries(own(counts, truth) ?? {}).map(([column, count]) => ({ truth, column, count })))
    .filter(({ truth, column, count }) => count && truth !== column && totals.has(column))
    .sort((a, b) => b.count - a.count)
    .slice(0, Math.min(MOST_MISTAKES, classes.length))
    .map(({ truth, column, count }) => {
      const words = element("span", {}, heading(truth), element("em", {}, ` ${verb} `), heading(column));
      return row(null, words, cell(whole(count)), cell(percent(count / totals.get(truth))));
    });
  fill(`${id}-mistakes`, mistakes.length > 0 && table(["Commonest mistakes", "Times", "Of that class"], mistakes));
  return down.length;
}

// Paper cannot scroll, so a wide matrix is printed in blocks of columns.
function printedBlocks(columns, digits) {
  const count = isPrinting() ? Math.ceil(columns.length / Math.floor(PRINTED_FIGURES / (Math.max(digits, 2) + 1))) : 1;
  const size = Math.ceil(columns.length / count);
  return Array.from({ length: count }, (_, place) => columns.slice(place * size, (place + 1) * size));
}
