
// The panel that lists trials.
const MOST_OPTIONS = 300;
const dialog = byId("trials");
const utteranceOf = (trial) => utterances[columns.utterance[trial]];
const facets = {
  arm: ["Arm", (trial) => data.arms[columns.arm[trial]]],
  kind: ["Kind", (trial) => utteranceOf(trial).kind],
  subject: ["Expected", (trial) => utteranceOf(trial).subject],
  called: ["Called", (trial) => data.called[columns.called[trial]]],
  outcome: ["Outcome", outcomeOf],
  tag: ["Tag", (trial) => utteranceOf(trial).tag],
  session: ["Session", (trial) => String(columns.session[trial])],
  utterance: ["Utterance", (trial) => utteranceOf(trial).id],
};
const selects = {};
const choices = {};
const search = element("input", { type: "search", oninput: filterTrials });
const showTrials = pager(byId("trial-pager"), 50, "Trials", drawTrials, byId("filters"));
let ordered;

// Misses come first, and among equals those whose detail is in the page.
function prepareTrials() {
  const tiers = [[], [], [], []];
  for (let trial = 0; trial < total; trial++) {
    tiers[2 * passed(trial) + !(columns.place[trial] in data.details)].push(trial);
  }
  ordered = tiers.flat();
  for (const [name, [label, valueOf]] of Object.entries(facets)) {
    const values = [...new Set(ordered.map(valueOf))].slice(0, MOST_OPTIONS);
    choices[name] = values.sort(new Intl.Collator("en", { numeric: true }).compare);
    selects[name] = element("select", { name, onchange: filterTrials });
    const hidden = name === "arm" && data.arms.length === 1;
    byId("filters").append(element("label", { hidden }, label, selects[name]));
  }
  byId("filters").append(element("label", {}, "Search", search));
}

function openTrials(filters) {
  if (!ordered) prepareTrials();
  for (const [name, select] of Object.entries(selects)) {
    const values = new Set([...choices[name], filters[name] ?? ""]);
    values.delete("");
    const options = [...values].map((value) => new Option(clip(value, 60), value));
    select.replaceChildren(new Option("Any", ""), ...options);
    select.value = filters[name] ?? "";
  }
  search.value = "";
  filterTrials();
  if (!dialog.open) {
    dialog.showModal();
    byId("close").focus();
  }
  dialog.scrollTop = 0;
}

function filterTrials() {
  const said = utterances.map(matching(search.value));
  let found = ordered.filter((trial) => said[columns.utterance[trial]]);
  for (const [name, { value }] of Object.entries(selects)) {
    if (value) found = found.filter((trial) => facets[name][1](trial) === value);
  }
  byId("trials-title").textContent = `${number(found.length)} trial${found.length === 1 ? "" : "s"}`;
  showTrials(found);
}

function drawTrials(page) {
  const rows = page.map((trial, position) => trialRow(trial, position === 0));
  if (!rows.length) rows.push(element("p", { className: "empty" }, "No trial matches."));
  byId("trial-list").replaceChildren(...rows);
}

function trialRow(trial, open) {
  const { text, subject } = utteranceOf(trial);
  const where = [
    `${subject} → ${data.called[columns.called[trial]]}`,
    ...(data.arms.length > 1 ? [`arm ${data.arms[columns.arm[trial]]}`] : []),
    `session ${columns.session[trial]}, repeat ${columns.repeat[trial]}`,
  ];
  const summary = element(
    "summary",
    {},
    element("span", { className: `key is-${outcomeOf(trial)}` }, outcomeOf(trial)),
    element("span", {}, clip(text, 200), element("small", {}, where.join(" · "))),
  );
  const row = element("details", { className: "trial", open }, summary);
  const fill = () => row.children.length === 1 && row.append(trialBody(trial));
  summary.onclick = fill;
  if (open) fill();
  return row;
}

function trialBody(trial) {
  const place = columns.place[trial];
  const { text, expected } = utteranceOf(trial);
  const stored = (data.details[place] ?? []).map((field) => field.map((n) => data.texts[n]));
  const fields = [["Utterance", text], ["Expected", expected || "No call"], ...stored];
  const list = fields.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]);
  const body = element("div", { className: "body" }, element("dl", {}, ...list));
  const note = (words) => body.append(element("p", { className: "note warn" }, words));
  const picture = data.pictureOf[place];
  if (!(place in data.details)) {
    note(`The rest of this trial is only in trials.jsonl, as record ${place + 1}.`);
  } else if (picture === null) {
    note(`Its screenshot is not in this file. Record ${place + 1} of trials.jsonl names it.`);
  } else if (picture !== undefined) {
    const src = `data:image/jpeg;base64,${data.pictures[picture]}`;
    body.append(element("img", { src, alt: "The page when the trial ended" }));
  }
  return body;
}
