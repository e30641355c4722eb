// Users' names: their order and colour, and short forms that stay distinct.

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a52c7", "#8c6d31", "#6b8e23"];
const WORDS = /(\p{Lu}?\p{Ll}{1,16}|\p{Lu}{1,16}|\p{N}{1,16}|[^])[\s_./,;:-]*/gu;

const naturally = new Intl.Collator("en", { numeric: true }).compare;
const colour = (place) => PALETTE[place] ?? `hsl(${Math.round(place * 137.5) % 360}, 60%, ${34 + (place % 3) * 9}%)`;
const swatch = (tint) => element("i", { class: "swatch", style: `color: ${tint}` });

// A name that may wrap after _ . and / as well as at spaces.
function named(text, title) {
  const pieces = text.split(/(?<=[_./])/).flatMap((piece, place) => (place ? [element("wbr"), piece] : [piece]));
  return element("span", { class: "name", title }, ...pieces);
}

// Each name's short form. A long one keeps the words at which it parts from the others, and then as many as fit.
function shortNames(names, most) {
  const root = new Map();
  const paths = names.map((name) => {
    let branches = root;
    return [...(name.match(WORDS) ?? []), ""].map((word) => {
      const step = { word, branches };
      if (!branches.has(word)) branches.set(word, new Map());
      branches = branches.get(word);
      return step;
    });
  });
  return new Map(names.map((name, place) => [name, name.length > most ? abridged(paths[place], most) : name]));
}

function abridged(path, most) {
  const kept = path.map(({ word, branches }) => !word || branches.size > 1);
  const text = () =>
    path.map(({ word }, place) => (kept[place] ? word : kept[place - 1] === false ? "" : "…")).join("");
  for (const place of [0, path.length - 2, ...path.keys()]) {
    if (kept[place]) continue;
    kept[place] = true;
    kept[place] = text().length <= most;
  }
  return text();
}
