
// All that the reader has chosen is in the address, as in #trials&subject=search&outcome=ok.
// Its first word is the place: a section, a finding, or the list of trials.
let address = {};

function readAddress() {
  const entries = [...new URLSearchParams(location.hash.slice(1))];
  const place = entries.find(([, value]) => !value)?.[0] ?? "";
  address = { ...Object.fromEntries(entries), place };
}

function hashOf({ place, ...chosen }) {
  const rest = new URLSearchParams(Object.entries(chosen).filter(([, value]) => value));
  return `#${[place && encodeURIComponent(place), String(rest)].filter(Boolean).join("&")}`;
}

// Typing replaces the entry in the history, so that Back does not undo it a letter at a time.
function go(changes, { replace = false } = {}) {
  const target = new URL(hashOf({ ...address, ...changes }), location.href);
  history[replace || target.href === location.href ? "replaceState" : "pushState"]("seen", "", target);
  draw();
}

// Whether any of these values differs from the last call's. Redrawing what has not loses focus.
function watcher() {
  let last;
  return (...values) => last !== (last = JSON.stringify(values));
}
