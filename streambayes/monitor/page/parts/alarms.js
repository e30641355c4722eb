// The list of a line's alarms.

const isActive = (alarm) => alarm.cleared == null;

// Alarms of one kind that came at one reading make one entry. Its number ties the list to the chart.
function groupedAlarms({ alarms }) {
  const groups = Map.groupBy(alarms, (alarm) => `${alarm.reading} ${alarm.kind} ${isActive(alarm)}`);
  return [...groups].map(([key, group], place) => {
    const last = group.reduce((a, b) => (b.cleared > a.cleared ? b : a));
    const entry = { ...last, key, number: place + 1 };
    if (group.length === 1) return entry;
    const features = group.map((alarm) => alarm.feature).join(", ");
    return { ...entry, outcome: "", message: `${entry.title}: ${shortened(features, 300)}.` };
  });
}

function showAlarms({ view }) {
  const entries = groupedAlarms(view).sort((a, b) => isActive(b) - isActive(a) || b.reading - a.reading);
  const moment = (reading, time) => `at ${time ? `${clockTime(time)}, ` : ""}reading ${whole(reading)}`;
  const items = entries.map((alarm) => {
    const going = report ? "Not cleared by the end." : alarm.acknowledged ? "Acknowledged." : "Still active.";
    const end = isActive(alarm) ? going : `Cleared ${moment(alarm.cleared, alarm.cleared_time)}. ${alarm.outcome}`;
    const number = element("span", { class: "number" }, `${alarm.number}`);
    const when = note(`Raised ${moment(alarm.reading, alarm.time)}. ${end}`);
    return element("li", { class: isActive(alarm) && "active", "data-key": alarm.key }, number, alarm.message, when);
  });
  fill("alarms-hint", entries.length ? `${whole(view.alarms.length)} raised in all.` : "None has been raised.");
  reveal("alarms", entries.length);
  fill("alarms", ...items);
}
