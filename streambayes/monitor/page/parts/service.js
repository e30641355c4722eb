// What only a running service has: its throughput, commands and dead letters.

const throughputChart = new Chart("throughput");

function showService(status, line) {
  if (!reveal("service-parts", !report)) return;
  drawThroughput(status, line);
  reveal("causes-part", status.causes.length);
  fill("causes", ...[...new Set(status.causes)].map((cause) => element("li", {}, cause)));
  reveal("commands-part", status.commands.length);
  fill("commands", ...status.commands.map(commandItem));
}

function drawThroughput({ throughput: { time, readings_per_second: all }, lines }, line) {
  if (!reveal("throughput-part", time.length > 1)) return;
  const series = [
    line?.view && ["This line", line.view.readings_per_second, { color: BLUE, width: 2 }],
    (lines.length > 1 || !line?.view) && ["All lines", all, { color: "#8a96a3", width: 1.5, dash: "dot" }],
  ].filter(Boolean);
  const x = time.map((seconds) => new Date(1000 * seconds));
  const traces = series.map(([name, y, stroke]) => ({ x, y, name, line: stroke, mode: "lines", hoverinfo: "y+name" }));
  fill("throughput-legend", ...series.map(([name, , stroke]) => legendKey(name, stroke)));
  throughputChart.draw("", (_, width) => {
    const ticks = { type: "date", tickformat: "%H:%M:%S", ticks: "outside", nticks: Math.round(width / 110) };
    return [
      traces,
      { xaxis: axis("", [x[0], x.at(-1)], ticks), yaxis: axis("", [0, 1.15 * Math.max(1, ...all)], { nticks: 4 }) },
    ];
  });
}

function commandItem({ id, command, line, outcome, message, time, by, revision, partitions }) {
  const facts = [
    time > 0 && clockTime(time / 1000),
    by && `by ${by}`,
    latest.partitions?.length > 1 && `partition${partitions.length > 1 ? "s" : ""} ${partitions.join(", ")}`,
    revision != null && `revision ${whole(revision)}`,
  ];
  const title = element("b", {}, `${command}${line == null ? "" : ` ${line}`}: ${outcome}. `);
  const attributes = { class: outcome === "refused" && "active", "data-key": `${id} ${outcome}` };
  return element("li", attributes, title, message, note(facts.filter(Boolean).join(", ")));
}
