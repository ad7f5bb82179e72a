
// The panel that lists trials.
const MOST_OPTIONS = 300;
const dialog = byId("trials");
const facets = {
  arm: [data.armWord, (trial) => data.arms[columns.arm[trial]]],
  kind: ["Kind", (trial) => utteranceOf(trial).kind],
  subject: ["Expected", (trial) => utteranceOf(trial).subject],
  called: ["Called", calledOf],
  outcome: ["Outcome", outcomeOf],
  tag: ["Tag", (trial) => utteranceOf(trial).tag],
  session: ["Session", (trial) => String(columns.session[trial])],
  utterance: ["Utterance", (trial) => utteranceOf(trial).id],
};
const NO_FILTERS = Object.fromEntries([...Object.keys(facets), "search", "page", "trial"].map((key) => [key, ""]));
const selects = {};
const choices = {};
const search = element("input", {
  type: "search",
  oninput: () => go({ search: search.value, page: "", trial: "" }, { replace: true }),
});
const pageOfTrials = pager(byId("trial-pager"), 50, "Trials", "page", () => (dialog.scrollTop = 0));
const listChanged = watcher();
const keyOf = (trial) =>
  [facets.arm[1](trial), columns.session[trial], columns.repeat[trial], utteranceOf(trial).id].join("/");
let ordered;

const openTrials = (filters) =>
  go({ ...NO_FILTERS, ...filters, place: "trials", ...(data.arms.length > 1 && filters.arm && { shown: filters.arm }) });
const closeTrials = () => go({ ...NO_FILTERS, place: "" });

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
    const onchange = () => go({ [name]: selects[name].value, page: "", trial: "" });
    selects[name] = element("select", { name, onchange });
    const hidden = name === "arm" && data.arms.length === 1;
    byId("filters").append(element("label", { hidden }, label, selects[name]));
  }
  byId("filters").append(element("label", {}, "Search", search));
}

function drawTrials() {
  if (address.place !== "trials") return dialog.close();
  if (!ordered) prepareTrials();
  const rowOf = () => [...byId("trial-list").children].find((row) => row.dataset.key === address.trial);
  const filters = [...Object.keys(facets), "search", "page"].map((key) => address[key]);
  if (listChanged(...filters) || !address.trial || !rowOf()) listTrials();
  const wasClosed = !dialog.open;
  if (wasClosed) {
    dialog.showModal();
    byId("close").focus();
    dialog.scrollTop = 0;
  }
  const row = address.trial && rowOf();
  if (row && (wasClosed || !row.open)) {
    row.expand();
    row.scrollIntoView({ block: "nearest" });
  }
}

function listTrials() {
  search.value = address.search ?? "";
  let found = ordered.filter(matching(search.value));
  for (const [name, select] of Object.entries(selects)) {
    const chosen = address[name] ?? "";
    const values = [...new Set([...choices[name], chosen])].filter(Boolean);
    select.replaceChildren(new Option("Any", ""), ...values.map((value) => new Option(clip(value, 60), value)));
    select.value = chosen;
    if (chosen) found = found.filter((trial) => facets[name][1](trial) === chosen);
  }
  byId("trials-title").textContent = `${number(found.length)} trial${found.length === 1 ? "" : "s"}`;
  const wanted = address.trial ? found.findIndex((trial) => keyOf(trial) === address.trial) : -1;
  const rows = pageOfTrials(found, wanted).map(trialRow);
  if (!address.trial) rows[0]?.expand();
  if (address.trial && wanted < 0) rows.unshift(element("p", { className: "note warn" }, "This report has no such trial."));
  if (!rows.length) rows.push(element("p", { className: "empty" }, "No trial matches."));
  byId("trial-list").replaceChildren(...rows);
}

function trialRow(trial) {
  const { text, subject } = utteranceOf(trial);
  const where = [
    `${subject} → ${calledOf(trial)}`,
    ...(data.arms.length > 1 ? [data.arms[columns.arm[trial]]] : []),
    `session ${columns.session[trial]}, repeat ${columns.repeat[trial]}`,
  ];
  const summary = element(
    "summary",
    {},
    element("span", { className: `key is-${outcomeOf(trial)}` }, outcomeOf(trial)),
    element("span", {}, clip(text, 200), element("small", {}, where.join(" · "))),
  );
  const row = element("details", { className: "trial" }, summary);
  row.dataset.key = keyOf(trial);
  row.expand = () => {
    if (row.children.length === 1) row.append(trialBody(trial));
    row.open = true;
  };
  summary.onclick = (event) => {
    if (row.open) return;
    event.preventDefault();
    go({ trial: row.dataset.key });
  };
  return row;
}

function fieldList(fields) {
  const items = fields.flatMap(([label, value, className = ""]) => [
    element("dt", {}, label),
    element("dd", { className }, value),
  ]);
  return element("dl", {}, ...items);
}

function besideItsRecording(rows) {
  const cells = (tag, texts) => texts.map((text) => element(tag, {}, text || "absent"));
  const lines = rows.map((row) => element("tr", { className: row[1] === row[2] ? "" : "bad" }, ...cells("td", row)));
  const head = element("tr", {}, ...cells("th", ["What the call did", "Recorded", "Now"]));
  return element("table", { className: "list against" }, element("thead", {}, head), element("tbody", {}, ...lines));
}

function trialBody(trial) {
  const place = columns.place[trial];
  const { text, expected } = utteranceOf(trial);
  const stored = (data.details[place] ?? []).map((field) => field.map((n) => data.texts[n]));
  const raw = stored.filter(([, , style]) => style === "raw");
  const told = stored.filter((field) => !raw.includes(field));
  const asked = [["Utterance", text, "person"], ["Expected", expected || "No call"]];
  const earlier = data.baseline[`${columns.arm[trial]} ${columns.utterance[trial]} ${Number(!passed(trial))}`];
  const body = element("div", { className: "body" }, fieldList(earlier ? asked : [...asked, ...told]));
  if (earlier) {
    const theirs = earlier.fields.map((field) => field.map((n) => data.texts[n])).filter(([, , style]) => style !== "raw");
    const side = (title, fields) => element("div", {}, element("h3", {}, title), fieldList(fields));
    body.append(element("div", { className: "sides" }, side(`The baseline: ${earlier.outcome}`, theirs), side(`This run: ${outcomeOf(trial)}`, told)));
  }
  if (data.against[place]) body.append(besideItsRecording(data.against[place].map((row) => row.map((n) => data.texts[n]))));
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
  if (raw.length) {
    body.append(element("details", { className: "raw" }, element("summary", {}, "As the judge sent it"), fieldList(raw)));
  }
  const link = element("a", { href: hashOf({ ...address, trial: keyOf(trial) }) }, "Link to this trial");
  body.append(element("p", { className: "actions" }, link));
  return body;
}
