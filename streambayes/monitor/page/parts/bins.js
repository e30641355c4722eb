// Each bin: how many items went there, its purity against its target, and its yield.

const MOST_IN_LEGEND = 12;
const MOST_CURVES = 10;
const tradeOffChart = new Chart("trade-off");

const classColours = ({ class_names: classes }) => new Map(classes.map((name, place) => [name, colour(place)]));

// The classes' bins, and then the other decisions, such as a reject.
function binNames({ class_names: classes, scores }) {
  const names = new Set([...Object.keys(scores.estimated.actions), ...Object.keys(scores.decisions)]);
  return [...names].sort((a, b) => classes.includes(b) - classes.includes(a) || naturally(a, b));
}

function showBins({ view }, scores) {
  const names = binNames(view);
  if (!reveal("bins-part", names.length)) return;
  const { decisions, scored } = view.scores;
  const [colours, total, held] = [
    classColours(view),
    sum(Object.values(decisions)),
    Object.keys(view.targets).length > 0,
  ];
  const figures = (name) => own(scores.estimated.actions, name) ?? {};
  const weakness = (name) => (colours.has(name) ? Math.min(figures(name).purity ?? 1, figures(name).yield ?? 1) : -1);
  const sorted = scored > 0 && names.length > MOST_IN_LEGEND;
  if (sorted) names.sort((a, b) => weakness(a) - weakness(b));
  const rows = names.map((name) => {
    const [count, target, bin] = [own(decisions, name) ?? 0, own(view.targets, name), figures(name)];
    return row(
      name,
      element("span", { class: "keyed" }, swatch(colours.get(name) ?? "#8a96a3"), named(name)),
      cell(whole(count), percent(count / (total || 1))),
      scored > 0 && bar(bin.purity, interval(bin.purity_interval)),
      held && targetCell(target, bin, count),
      scored > 0 && bar(bin.yield),
    );
  });
  const meaning =
    "Purity: how much of a bin belongs there, with its likely range. Yield: how much of a class reached its bin.";
  fill(
    "bins-hint",
    scored ? meaning : "How many items went to each.",
    sorted && ` ${names.length} bins, the weakest first.`,
  );
  reveal("period", scored);
  byId("bins").classList.toggle("scroll", names.length > MOST_IN_LEGEND);
  fill(
    "bins",
    table(["Bin", "Items in all", scored > 0 && "Purity", held && "Target", scored > 0 && "Yield"], rows, "stacking"),
  );
}

function targetCell(target, { purity, purity_interval: ends }, count) {
  if (!target) return cell("–");
  if (purity == null) return cell(setting(target), count ? "no label" : "no item", "warn");
  if (ends[1] < target) return cell(setting(target), "missed", "bad");
  if (ends[0] >= target) return cell(setting(target), "met", "good");
  const reached = purity >= target || percent(purity) === percent(target);
  return reached ? cell(setting(target), "likely met") : cell(setting(target), "just below", "warn");
}

function showTradeOff({ view }) {
  const colours = classColours(view);
  const known = (name) => Object.entries(own(view.trade_off, name) ?? {}).filter(([, share]) => share != null);
  const bins = binNames(view).filter((name) => known(name).length);
  if (!reveal("trade-off-part", bins.length)) return;
  const count = (name) => own(view.scores.decisions, name) ?? 0;
  const largest = bins.toSorted((a, b) => count(b) - count(a)).slice(0, MOST_CURVES);
  const shown = bins.filter((name) => largest.includes(name));
  const short = shortNames(shown, 30);
  const spread = (purity) => -Math.log10(1 - purity); // From 90 to 99 % is as wide as from 99 to 99.9 %.
  const traces = shown.map((name) => {
    const points = known(name).sort(([a], [b]) => a - b);
    const isTarget = ([purity]) => Math.abs(purity - own(view.targets, name)) < 1e-9;
    return {
      x: points.map(([purity]) => spread(purity)),
      y: points.map(([, share]) => share),
      text: points.map(
        ([purity, share]) => `${literal(short.get(name))}<br>${percent(share)} yield at ${setting(purity)} purity`,
      ),
      line: { color: colours.get(name) ?? INK, width: 2 },
      marker: { size: points.map((point) => (isTarget(point) ? 11 : 5)), opacity: 1 },
      mode: "lines+markers",
      hoverinfo: "text",
    };
  });
  const purities = Object.keys(own(view.trade_off, shown[0])).sort((a, b) => a - b);
  const ticks = {
    tickvals: purities.map(spread),
    ticktext: purities.map((purity) => setting(purity).replace(/\s/, "")),
  };
  fill(
    "trade-off-hint",
    "What each bin would have yielded, had it been held at a purity.",
    Object.keys(view.targets).length > 0 && " Large dots are the targets.",
    shown.length < bins.length && ` The ${shown.length} largest of ${bins.length} bins are shown.`,
  );
  fill("trade-off-legend", ...traces.map(({ line }, place) => legendKey(short.get(shown[place]), line)));
  tradeOffChart.draw("", () => [
    traces,
    {
      xaxis: axis("Purity", [ticks.tickvals[0] - 0.06, ticks.tickvals.at(-1) + 0.06], ticks),
      yaxis: axis("Yield", [-0.04, 1.05], { tickformat: ".0%" }),
    },
  ]);
}
