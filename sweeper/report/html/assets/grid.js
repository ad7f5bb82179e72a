
// The utterance-by-session grid.
const patterns = {
  "Always fails": (row) => row.trials > 0 && row.ok === 0,
  Flaky: (row) => row.ok > 0 && row.ok < row.trials,
  "Always passes": (row) => row.trials > 0 && row.ok === row.trials,
  "Not tested": (row) => row.trials === 0,
};
const grid = { arm: 0, rows: [], page: [], sessions: [], pattern: "All" };
const gridSearch = element("input", {
  type: "search",
  placeholder: "Search text, tool or tag",
  ariaLabel: "Search utterances",
  oninput: filterGrid,
});
const patternButtons = ["All", ...Object.keys(patterns)].map((value) => {
  const onclick = () => {
    grid.pattern = value;
    filterGrid();
  };
  return element("button", { className: "plain", value, onclick });
});
byId("grid-filters").append(...patternButtons, gridSearch);

const gridPager = (id, size, noun, part) =>
  pager(byId(id), size, noun, (page) => drawGrid({ [part]: page }), byId("utterances"));
const showUtterances = gridPager("grid-pager", 15, "Utterances", "page");
const showSessions = gridPager("session-pager", 10, "Sessions", "sessions");

function tally(trials) {
  const tested = trials.filter((trial) => outcomeOf(trial) !== "untested");
  return { ok: tested.filter(passed).length, trials: tested.length };
}

function loadGrid(arm) {
  const own = utterances.map(() => []);
  for (let trial = 0; trial < total; trial++) {
    if (columns.arm[trial] === arm) own[columns.utterance[trial]].push(trial);
  }
  const rows = utterances.map((utterance, n) => {
    const counts = tally(own[n]);
    const pattern = Object.keys(patterns).find((name) => patterns[name](counts));
    return { utterance, own: own[n], pattern, rate: counts.trials ? counts.ok / counts.trials : 2 };
  });
  Object.assign(grid, { arm, rows: rows.sort((a, b) => a.rate - b.rate) });
  filterGrid();
}

function filterGrid() {
  const matches = matching(gridSearch.value);
  const found = grid.rows.filter((row) => matches(row.utterance));
  const having = (pattern) => found.filter((row) => pattern === "All" || row.pattern === pattern);
  for (const button of patternButtons) {
    const count = having(button.value).length;
    button.textContent = `${button.value} ${number(count)}`;
    button.ariaPressed = button.value === grid.pattern;
    button.hidden = button.value === "Not tested" && !count && button.value !== grid.pattern;
  }
  showUtterances(having(grid.pattern));
}

function drawGrid(change) {
  Object.assign(grid, change);
  const titles = ["Utterance", ...grid.sessions.map((session) => `Session ${session}`)];
  const head = element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)));
  const none = element("tr", {}, element("td", { className: "empty" }, "No utterance matches."));
  const rows = grid.page.length ? grid.page.map(gridRow) : [none];
  byId("grid").replaceChildren(element("thead", {}, head), element("tbody", {}, ...rows));
}

function gridRow({ utterance, own, pattern }) {
  const opener = (filters, ...children) => {
    const onclick = () => openTrials({ arm: data.arms[grid.arm], utterance: utterance.id, ...filters });
    return element("button", { onclick }, ...children);
  };
  const cells = grid.sessions.map((session) => {
    const { ok, trials } = tally(own.filter((trial) => columns.session[trial] === session));
    const place = element("td");
    place.dataset.session = session;
    if (!trials) {
      place.append(element("span", { title: "Not tested" }, "–"));
      return place;
    }
    const [tone, mark] = ok === trials ? ["good", "✓"] : ok ? ["warn", "~"] : ["bad", "✕"];
    const cell = opener({ session: String(session) }, `${mark} ${ok}/${trials}`);
    cell.className = `cell ${tone}`;
    cell.ariaLabel = `Session ${session}: ${ok} of ${trials} passed`;
    place.append(cell);
    return place;
  });
  const about = element("small", {}, `${utterance.subject} · ${utterance.tag} · ${pattern.toLowerCase()}`);
  const title = element("th", { scope: "row" }, opener({}, clip(utterance.text, 160), about));
  return element("tr", {}, title, ...cells);
}
