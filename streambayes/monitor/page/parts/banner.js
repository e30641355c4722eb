// The banner: everything that is wrong, the worst first. It is green only if nothing is.

const MOODS = ["bad", "warn", "plain", "good"];
const MOST_LINKED = 3;
const [FEWEST_JUDGED, FEWEST_MIXED, CLEAR_KAPPA] = [100, 10, 0.1];

const finding = (mood, key, ...text) => ({ mood, key, text });
const silence = (line) => `No reading for ${duration(line.quiet_seconds)}`;

function showBanner(status, line) {
  const findings = [
    ...(report ? [] : serviceFindings(status)),
    ...lineFindings(status, line),
    ...otherLineFindings(status, line),
  ].sort((a, b) => MOODS.indexOf(a.mood) - MOODS.indexOf(b.mood));
  if (!findings.length) {
    const earlier = line.view.alarms.length ? " Earlier ones have cleared." : "";
    findings.push(finding("good", "good", `No alarm is active${report ? " at the end" : ""}.${earlier}`));
  }
  const resting = status.lines.filter((other) => other.resting && other !== line).map(({ title }) => title);
  const names = `At rest, with no readings: ${shortened(resting.join(", "), 120)}.`;
  if (resting.length) findings.push(finding("plain", "resting", element("span", {}, names)));
  byId("verdict").className = `banner ${findings[0].mood}`;
  fill("verdict", ...findings.map(({ mood, key, text }) => element("p", { class: mood, "data-key": key }, ...text)));
}

function* serviceFindings({ ready, lines, lately, causes, alarms }) {
  if (!ready) {
    const text = "Not ready: the service is compiling, restoring its state or waiting for its broker.";
    yield finding(lines.length ? "bad" : "plain", "ready", text);
  }
  for (const [kind, [{ message }]] of Map.groupBy(alarms, ({ kind }) => kind)) yield finding("bad", kind, message);
  if (lately.dead_letters && !alarms.some(({ kind }) => kind === "messages_refused")) {
    const count = `${counted(lately.dead_letters, "message was", "messages were")} refused in the last ten minutes`;
    yield finding(
      "warn",
      "refused",
      `${count}. `,
      element("span", {}, `The latest: ${shortened(causes[0] ?? "", 90)}`),
    );
  }
}

function* lineFindings(status, line) {
  if (!line && choice("line")) {
    const where = choice("partition") ? ` in partition ${shortened(choice("partition"), 10)}` : "";
    const missing = `${report ? "This report has" : "This service holds"} no ${status.noun.toLowerCase()}`;
    const why = report ? "" : " It may have had no reading yet, or another worker may hold it.";
    yield finding("warn", "line", `${missing} named “${shortened(choice("line"), 200)}”${where}.${why}`);
  } else if (!line) yield finding("plain", "line", "No readings yet. A line appears here with its first reading.");
  else if (!line.view) yield finding("plain", "line", "Loading.");
  else {
    if (!line.answered && !report) yield finding("plain", "silent", "This line has not sorted a reading yet.");
    if (line.silent) yield finding("bad", "silent", `${silence(line)}.`);
    if (line.resting) yield finding("plain", "silent", "This line is at rest, and gets no readings.");
    yield* alarmFindings(line.view.alarms.filter(isActive), line.resting);
    if (line.frozen) yield finding("warn", "frozen", "Learning is frozen: labels are scored, but not learned.");
    if (line.caution) yield finding("warn", "caution", element("span", { id: "caution" }, line.caution));
    yield* purityFindings(line.view);
    yield* evidenceFindings(line.view);
  }
}

function* alarmFindings(active, resting) {
  for (const [acknowledged, alarms] of Map.groupBy(active, (alarm) => Boolean(alarm.acknowledged))) {
    const titles = [...Map.groupBy(alarms, ({ title }) => title)].map(([title, same]) => {
      const features = same.flatMap(({ feature }) => feature ?? []);
      return features.length ? `${title}: ${shortened(features.join(", "), 120)}` : title;
    });
    const lead = acknowledged ? "Acknowledged, but still active" : report ? "Alarm at the end" : "Alarm";
    yield finding(acknowledged || resting ? "plain" : "bad", lead, `${lead}. ${titles.join(". ")}.`);
  }
}

// A report is judged by its whole run, and a running line by its recent labels.
function* purityFindings({ scores, targets }) {
  const bins = (report ? scores : scores.recent).estimated.actions;
  const missed = Object.keys(targets).filter((name) => own(bins, name)?.purity_interval?.[1] < own(targets, name));
  if (missed.length) yield finding("warn", "purity", `Below the purity target: ${shortened(missed.join(", "), 120)}.`);
}

// The absence of an alarm means little until labels have shown that the line sorts.
function* evidenceFindings({ scores, alarms }) {
  if (!scores.classes.length)
    return yield finding("warn", "evidence", "No label has come. The model cannot sort until it has had some.");
  if (!scores.scored)
    return yield finding("plain", "evidence", "No label has checked a prediction, so the accuracy is not known.");
  if (alarms.some((alarm) => isActive(alarm) && alarm.kind === "no_better_than_guessing")) return;
  const commonest = Math.max(...Object.values(scores.recent.per_class).map(({ count }) => count));
  const judged = scores.recent.scored - commonest >= FEWEST_MIXED ? scores.recent : scores;
  const { scored, accuracy, accuracy_interval: plain, estimated, baselines, kappa } = judged;
  const lowest = Math.max(plain[0], estimated.accuracy_interval?.[0] ?? 0);
  // A detector of a rare class may be right less often than guessing, and still have a good kappa.
  if (lowest > baselines.majority || kappa > Math.max(CLEAR_KAPPA, 3 / Math.sqrt(scored))) return;
  const figures = `${percent(accuracy)} of ${counted(scored, "label")}, against ${percent(baselines.majority)}`;
  const text = `The labels do not show that sorting is better than guessing the commonest class: it is right on ${figures}.`;
  yield finding(scored >= FEWEST_JUDGED ? "warn" : "plain", "evidence", text);
}

function* otherLineFindings({ lines, noun }, chosen) {
  const troubles = [
    ["bad", "alarms", (line) => line.alarm_titles.join(", ")],
    ["warn", "no readings", (line) => line.silent && silence(line)],
    ["warn", "learning frozen", (line) => line.frozen && "Learning is frozen"],
  ];
  for (const [mood, trouble, words] of troubles) {
    const troubled = lines.filter((line) => line !== chosen && !line.resting && words(line));
    for (const line of troubled.slice(0, MOST_LINKED))
      yield finding(mood, `${trouble} ${line.key}`, `${noun} `, lineLink(line), `: ${words(line)}.`);
    if (troubled.length > MOST_LINKED)
      yield finding(mood, trouble, `And ${whole(troubled.length - MOST_LINKED)} more with ${trouble}.`);
  }
}
