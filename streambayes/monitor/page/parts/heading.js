// The top of the page: what is shown, and the choice of a line.

function showHeading(status, line) {
  const { experiment, source, partitions } = status;
  fill("scope", report ? `${experiment?.title ?? "Replay"}: ${source}` : liveScope(partitions));
  if (reveal("experiment", experiment)) {
    const options = experiment.options.length > 0 && element("code", {}, `${experiment.options.join(" ")}`);
    const made = `Run on ${experiment.date} with streambayes ${experiment.version}${options ? ": " : "."}`;
    fill("experiment", experiment.description, element("small", {}, made, options));
  }
  document.title = `${report?.source ?? line?.name ?? "Live"} · streambayes`;
  if (!reveal("picker", status.lines.length > (report && line ? 1 : 0))) return;
  const short = shortNames(
    status.lines.map(({ title }) => title),
    26,
  );
  const options = status.lines.map(({ key, title }) => [key, short.get(title)]);
  fill("picker-name", status.noun);
  fillSelect("line", line ? options : [["", ""], ...options], line?.key ?? "");
}

function liveScope(held) {
  if (!held) return "Live";
  if (!held.length) return "Live. This worker holds no partition now.";
  return `Live. This worker holds partition${held.length > 1 ? "s" : ""} ${held.join(", ")}, and shows no others.`;
}
