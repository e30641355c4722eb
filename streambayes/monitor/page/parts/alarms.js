// The list of a line's alarms.

const isActive = (alarm) => alarm.cleared == null;

// Alarms of one kind that came at one reading make one entry. Its number ties the list to the chart.
function groupedAlarms({ alarms }) {
  const groups = Map.groupBy(alarms, (alarm) => `${alarm.reading} ${alarm.kind} ${isActive(alarm)}`);
  return [...groups].map(([key, group]) => {
    const last = group.reduce((a, b) => (b.cleared > a.cleared ? b : a));
    const entry = { ...last, key, number: group[0].number };
    if (group.length === 1) return entry;
    const features = group.map((alarm) => alarm.feature).join(", ");
    return { ...entry, outcome: "", message: `${entry.title}: ${shortened(features, 300)}.` };
  });
}

function showAlarms({ view }) {
  if (!reveal("alarms-part", view.alarms_raised)) return;
  const entries = groupedAlarms(view).sort((a, b) => isActive(b) - isActive(a) || b.reading - a.reading);
  const moment = (reading, time) => `at ${time ? `${clockTime(time)}, ` : ""}reading ${whole(reading)}`;
  const items = entries.map((alarm) => {
    const since = alarm.acknowledged_time ? ` at ${clockTime(alarm.acknowledged_time)}` : "";
    const acknowledged = alarm.acknowledged ? ` Acknowledged${since}.` : "";
    const going = report ? "Not cleared by the end." : `Still active.${acknowledged}`;
    const end = isActive(alarm) ? going : `Cleared ${moment(alarm.cleared, alarm.cleared_time)}. ${alarm.outcome}`;
    const number = element("span", { class: "number" }, `${alarm.number}`);
    const when = note(`Raised ${moment(alarm.reading, alarm.time)}. ${end}`);
    return element("li", { class: isActive(alarm) && "active", "data-key": alarm.key }, number, alarm.message, when);
  });
  const hidden = view.alarms_raised - view.alarms.length;
  const older =
    hidden > 0 && ` The ${counted(hidden, "oldest is", "oldest are")} only counted, at the end of the list.`;
  fill("alarms-hint", `${whole(view.alarms_raised)} raised in all.`, older);
  fill("alarms", ...items, hidden > 0 && earlierItem(view, hidden));
}

function earlierItem({ earlier_alarms: stretches, kind_titles: titles }, count) {
  const kinds = Map.groupBy(
    stretches.flatMap(({ kinds }) => Object.entries(kinds)),
    ([kind]) => kind,
  );
  const counts = [...kinds].map(([kind, same]) => `${titles[kind]}: ${whole(sum(same.map(([, times]) => times)))}.`);
  const span = `readings ${whole(stretches[0].first)} to ${whole(Math.max(...stretches.map(({ last }) => last)))}`;
  return element(
    "li",
    { "data-key": "earlier" },
    `${whole(count)} more, not shown, in ${span}.`,
    note(counts.join(" ")),
  );
}
