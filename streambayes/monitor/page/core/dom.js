// Builds and updates elements. Users' text enters the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const isPresent = (part) => part != null && part !== false;

// Attributes and children that are null or false are left out.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (isPresent(value)) made.setAttribute(name, value);
  made.append(...children.filter(isPresent));
  return made;
}

// Changes only what differs, so that focus, a selection, a scroll position or a click under way survives a refresh.
// Siblings are matched by their tag and `data-key`, and then in order.
function patch(target, fresh) {
  const key = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const unused = Map.groupBy(target.childNodes, key);
  const wanted = [...fresh.childNodes].map((node) => updated(unused.get(key(node))?.shift(), node));
  for (const node of [...unused.values()].flat()) node.remove();
  let next = target.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else target.insertBefore(node, next);
  }
}

function updated(node, fresh) {
  if (!node || node.isEqualNode(fresh)) return node ?? fresh;
  if (node instanceof Text) node.data = fresh.data;
  else {
    for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of fresh.attributes)
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    patch(node, fresh);
  }
  return node;
}

const fill = (id, ...children) => patch(byId(id), element("div", {}, ...children));

// Shows a part of the page only if it has something to tell, and says whether it has.
function reveal(id, wanted) {
  byId(id).hidden = !wanted;
  return Boolean(wanted);
}

// `options` are pairs of a value and its text.
function fillSelect(id, options, chosen) {
  fill(id, ...options.map(([value, text]) => element("option", { value, "data-key": value }, text)));
  if (byId(id).value !== chosen) byId(id).value = chosen;
}

// `facts` are pairs of a term and its text. A pair with no text is left out.
function fillFacts(id, facts) {
  const pairs = facts.filter(([, text]) => text);
  fill(id, ...pairs.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
}

const note = (text) => text && element("small", {}, text);
const cell = (figure, remark, mood) => element("td", { class: mood }, figure, note(remark));

function bar(share, remark) {
  const filled = element("span", { class: "bar", style: `--share: ${100 * (share ?? 0)}%` }, percent(share));
  return cell(filled, remark);
}

function row(key, heading, ...cells) {
  return element("tr", { "data-key": key }, element("th", { scope: "row" }, heading), ...cells);
}

// Headings that are false are left out, as their cells are. `kind` is the table's class.
function table(headings, rows, kind) {
  const head = headings.filter(isPresent).map((heading) => element("th", { scope: "col" }, heading));
  const parts = [element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows)];
  return element("table", { class: kind }, ...parts);
}
