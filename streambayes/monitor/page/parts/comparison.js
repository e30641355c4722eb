// A report's models or lines, side by side.

const MOST_COMPARED = 8;
const comparisonChart = new Chart("comparison-chart", "x");

function showComparison({ lines, noun }, chosen) {
  if (!reveal("comparison-part", report && lines.length > (chosen ? 1 : 0))) return;
  const costed = lines.some(({ view }) => view.scores.mean_cost != null);
  const rows = lines.map((line) => {
    const { scores } = line.view;
    const figures = [
      bar(scores.estimated.accuracy, interval(scores.estimated.accuracy_interval)),
      cell(percent(scores.balanced_accuracy)),
      cell(decimal(scores.log_loss)),
      costed && cell(decimal(scores.mean_cost)),
      cell(whole(line.active_alarms), null, line.active_alarms > 0 && "bad"),
    ];
    return marked(row(line.key, lineLink(line), ...figures), line === chosen);
  });
  const headings = [noun, "Accuracy", "Balanced accuracy", "Log loss", costed && "Mean cost", "Alarms at the end"];
  fill("comparison-title", `${noun}s compared`);
  fill("comparison", table(headings, rows, "stacking"));
  drawComparison(
    lines.filter(({ view }) => hasShares(view.history.whole.recent)),
    noun,
  );
}

function drawComparison(lines, noun) {
  if (!reveal("comparison-figure", lines.length)) return;
  const traces = lines.slice(0, MOST_COMPARED).map(({ title, view }, place) => {
    const { readings, recent } = view.history.whole;
    return curve(readings, recent, title, { color: colour(place), width: 2 });
  });
  const which =
    traces.length < lines.length ? `the first ${traces.length} ${noun.toLowerCase()}s` : `each ${noun.toLowerCase()}`;
  const shares = traces.flatMap(({ y }) => y).filter((share) => share != null);
  const lowest = shares.reduce((a, b) => Math.min(a, b));
  fill("comparison-hint", `The recent accuracy of ${which}.`);
  fill("comparison-legend", ...traces.map(({ line }, place) => legendKey(lines[place].title, line)));
  comparisonChart.draw("", () => [
    traces,
    {
      xaxis: readingsAxis(0, Math.max(...traces.map(({ x }) => x.at(-1)))),
      yaxis: axis("", [lowest - 0.02, 1.01], { tickformat: ".3~%" }),
    },
  ]);
}
