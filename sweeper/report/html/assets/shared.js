// The scripts of this folder are joined into one module, this one first.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { columns, utterances } = data;
const total = columns.place.length;
const number = (value) => value.toLocaleString("en");
const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const outcomeOf = (trial) => data.outcomes[columns.outcome[trial]];
const passed = (trial) => ["ok", "unproven", "no_call"].includes(outcomeOf(trial));

// Every string becomes a text node, so nothing from a run is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const utteranceOf = (trial) => utterances[columns.utterance[trial]];
const calledOf = (trial) => data.called[columns.called[trial]];

// A test of whether a trial holds the words, anywhere that this file has of it.
function matching(query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return () => true;
  const holds = (text) => text.toLowerCase().includes(wanted);
  const said = utterances.map((u) => holds(`${u.text}\n${u.id}\n${u.subject}\n${u.tag}`));
  const [texts, called, outcomes] = [data.texts, data.called, data.outcomes].map((all) => all.map(holds));
  return (trial) =>
    said[columns.utterance[trial]] ||
    called[columns.called[trial]] ||
    outcomes[columns.outcome[trial]] ||
    data.details[columns.place[trial]]?.some(([, value]) => texts[value]);
}

// Returns a function that gives the part of a list which the address's `key` asks for.
// Its buttons are never disabled outright, since that would drop the keyboard's focus.
function pager(place, size, noun, key, turned) {
  const label = element("small");
  let [page, pages] = [1, 1];
  const button = (text, step) => {
    const onclick = () => {
      if (page + step < 1 || page + step > pages) return;
      go({ [key]: page + step, trial: "" });
      turned();
    };
    return element("button", { className: "plain", onclick }, text);
  };
  const [previous, next] = [button("Previous", -1), button("Next", 1)];
  place.append(label, previous, next);
  return (items, containing = -1) => {
    pages = Math.ceil(items.length / size) || 1;
    page = containing < 0 ? parseInt(address[key]) || 1 : Math.floor(containing / size) + 1;
    page = Math.min(Math.max(page, 1), pages);
    const [start, end] = [(page - 1) * size, Math.min(page * size, items.length)];
    place.hidden = pages === 1;
    label.textContent = `${noun} ${number(start + 1)}–${number(end)} of ${number(items.length)}`;
    previous.ariaDisabled = page === 1;
    next.ariaDisabled = page === pages;
    return items.slice(start, end);
  };
}
