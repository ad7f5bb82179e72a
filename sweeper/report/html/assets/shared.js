// The scripts of this folder are joined into one module, this one first.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { columns, utterances } = data;
const total = columns.place.length;
const number = (value) => value.toLocaleString("en");
const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const outcomeOf = (trial) => data.outcomes[columns.outcome[trial]];
const passed = (trial) => outcomeOf(trial) === "ok" || outcomeOf(trial) === "no_call";

// Every string becomes a text node, so nothing from a run is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function matching(query) {
  const wanted = query.trim().toLowerCase();
  return (u) => `${u.text}\n${u.id}\n${u.subject}\n${u.tag}`.toLowerCase().includes(wanted);
}

// Returns a function that takes a list and has `draw` show it a page at a time.
function pager(place, size, noun, draw, top) {
  let items = [];
  let start = 0;
  const label = element("small");
  const button = (text, step) => {
    const onclick = () => {
      show(start + step);
      top.scrollIntoView();
    };
    return element("button", { className: "plain", onclick }, text);
  };
  const [previous, next] = [button("Previous", -size), button("Next", size)];
  place.append(label, previous, next);

  function show(from) {
    start = from;
    const end = Math.min(start + size, items.length);
    place.hidden = items.length <= size;
    label.textContent = `${noun} ${number(start + 1)}–${number(end)} of ${number(items.length)}`;
    previous.disabled = start === 0;
    next.disabled = end === items.length;
    draw(items.slice(start, end));
  }
  return (list) => {
    items = list;
    show(0);
  };
}
