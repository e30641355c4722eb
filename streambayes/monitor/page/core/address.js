// The address holds every choice, so that a reload, a bookmark and Back show the same again.

const choice = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

// The present address with some choices changed. One that is null or empty is dropped.
function address(changes) {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (isPresent(value) && value !== "") choices.set(name, value);
    else choices.delete(name);
  }
  return `#${choices}`;
}

// The choices that pick a line. They name its partition only if they must, so a bookmark outlasts a rebalance.
const lineChoices = (line) => ({ line: line.name, partition: line.shared ? line.partition : null });

const isChosen = ({ name, partition }) =>
  (choice("line") || name) === name && (choice("partition") || `${partition}`) === `${partition}`;

// For api/status, which refuses a partition that is no number.
function lineQuery() {
  const partition = /^\d{1,9}$/.test(choice("partition")) ? choice("partition") : "";
  return `${new URLSearchParams({ line: choice("line") ?? "", partition })}`;
}

function lineLink(line) {
  return element("a", { href: address(lineChoices(line)), "data-key": line.key }, named(line.title));
}
