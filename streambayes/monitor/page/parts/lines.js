// The table of a service's lines. Their order is fixed, so that no row moves from under a finger.

const MOST_LISTED = 200;

function showLines({ lines }, chosen) {
  if (!reveal("lines-part", !report && lines.length > (chosen ? 1 : 0))) return;
  const trouble = (line) => (line.active_alarms ? 2 : Number(line.silent || line.frozen));
  const urgency = (line) => (line === chosen ? 3 : line.resting ? -1 : trouble(line));
  const listed = new Set(lines.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, MOST_LISTED));
  const some = `: ${listed.size} of ${whole(lines.length)}, chosen by need of attention`;
  fill("lines-title", "Lines", listed.size < lines.length && some);
  const rows = lines
    .filter((line) => listed.has(line))
    .map((line) => {
      const figures = [cell(rate(line.readings_per_second)), cell(whole(line.readings)), bar(line.accuracy)];
      return marked(row(line.key, lineLink(line), stateCell(line), ...figures), line === chosen);
    });
  fill("lines", table(["Line", "State", "Readings a second", "Readings", "Overall accuracy"], rows, "stacking"));
}

function marked(tableRow, chosen) {
  if (chosen) tableRow.setAttribute("aria-current", "true");
  return tableRow;
}

function stateCell(line) {
  const troubles = [line.silent && silence(line), ...line.alarm_titles, line.frozen && "Frozen"].filter(Boolean);
  const mood = line.resting || !troubles.length ? "" : line.active_alarms ? "bad" : "warn";
  if (line.resting) troubles.unshift("At rest");
  if (line.acknowledged_alarms) troubles.push(counted(line.acknowledged_alarms, "acknowledged alarm"));
  return cell(troubles.join(". ") || (line.answered ? "No alarm" : "No reading yet"), null, `words ${mood}`);
}
