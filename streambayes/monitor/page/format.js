"use strict";
// Figures and elements. Users' text enters the page only as text nodes, and a chart only through `literal`.

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a52c7", "#8c6d31", "#6b8e23"];
const ALARM_COLOUR = "#c2391f";

const byId = (id) => document.getElementById(id);
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const whole = (number) => (number == null ? "–" : Math.round(number).toLocaleString("en-US"));
const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)} %`);
const interval = (ends) => (ends == null ? "–" : `${(100 * ends[0]).toFixed(1)} to ${percent(ends[1])}`);
const decimal = (number) => (number == null ? "–" : number.toFixed(3));
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const colour = (place) => PALETTE[place] ?? `hsl(${Math.round(place * 137.5) % 360}, 60%, ${34 + (place % 3) * 9}%)`;

function clockTime(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString() : date.toLocaleString();
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Leaves what has not changed alone, so that a selection or an open list survives a refresh.
function fill(id, children) {
  const target = byId(id);
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML !== target.innerHTML) target.replaceChildren(...fresh.childNodes);
}

// A row's first cell names it. A cell is text, or a finished <td>.
function fillTable(id, headings, rows) {
  const head = headings.map((text) => element("th", { scope: "col", title: text }, element("span", {}, text)));
  const body = rows.map(([name, ...cells]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      ...cells.map((cell) => (cell instanceof Node ? cell : element("td", {}, cell))),
    ),
  );
  fill(id, rows.length ? [element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body)] : []);
}

function fillSelect(id, options, chosen) {
  if (document.activeElement !== byId(id) || !options.some(([value]) => value === byId(id).value)) {
    fill(
      id,
      options.map(([value, text]) => element("option", { value }, text)),
    );
  }
  if (byId(id).value !== chosen) byId(id).value = chosen;
}

// Alarms of one kind that came at one reading make one entry. Its number ties the list to the chart.
function groupedAlarms(alarms) {
  const groups = new Map();
  for (const alarm of alarms) {
    const key = `${alarm.reading} ${alarm.kind} ${alarm.cleared == null}`;
    groups.set(key, [...(groups.get(key) ?? []), alarm]);
  }
  return [...groups.values()].map((group, place) => {
    const first = { ...group[0], number: place + 1 };
    if (group.length === 1) return first;
    const cleared = first.cleared == null ? null : Math.max(...group.map((alarm) => alarm.cleared));
    const feature = group.map((alarm) => alarm.feature).join(", ");
    return { ...first, feature, cleared, outcome: "", message: `${first.title}: ${shortened(feature, 300)}.` };
  });
}
