
// The utterance-by-session grid.
const patterns = {
  "Always fails": (row) => row.trials > 0 && row.ok === 0,
  Flaky: (row) => row.ok > 0 && row.ok < row.trials,
  "Always passes": (row) => row.trials > 0 && row.ok === row.trials && !row.unproven,
  Unproven: (row) => row.ok === row.trials && row.unproven > 0,
  "Not tested": (row) => row.trials === 0,
};
const MOST_ON_PAPER = 100;
const gridSearch = element("input", {
  type: "search",
  placeholder: "Search text, tool, reply or error",
  ariaLabel: "Search utterances",
  oninput: () => go({ place: "utterances", find: gridSearch.value, rows: "" }, { replace: true }),
});
const patternButtons = ["All", ...Object.keys(patterns)].map((value) => {
  const onclick = () => go({ place: "utterances", only: value === "All" ? "" : value, rows: "" });
  return element("button", { className: "plain", value, onclick });
});
byId("grid-filters").append(...patternButtons, gridSearch);

const toTheGrid = () => byId("grid").getBoundingClientRect().top < 0 && byId("utterances").scrollIntoView();
const pageOfRows = pager(byId("grid-pager"), 15, "Utterances", "rows", toTheGrid);
const pageOfSessions = pager(byId("session-pager"), 10, "Sessions", "sessions", toTheGrid);
const gridChanged = watcher();
const rowsByArm = [];

function tally(trials) {
  const tested = trials.filter((trial) => outcomeOf(trial) !== "untested");
  const unproven = tested.filter((trial) => outcomeOf(trial) === "unproven").length;
  return { ok: tested.filter(passed).length, unproven, trials: tested.length };
}

// The weakest first.
function rowsOf(arm) {
  if (rowsByArm[arm]) return rowsByArm[arm];
  const own = utterances.map(() => []);
  for (let trial = 0; trial < total; trial++) {
    if (columns.arm[trial] === arm) own[columns.utterance[trial]].push(trial);
  }
  const rows = utterances.map((utterance, n) => {
    const counts = tally(own[n]);
    const pattern = Object.keys(patterns).find((name) => patterns[name](counts));
    return { arm, utterance, own: own[n], pattern, ...counts, rate: counts.trials ? counts.ok / counts.trials : 2 };
  });
  return (rowsByArm[arm] = rows.sort((a, b) => a.rate - b.rate));
}

function drawGrid(arm) {
  const { find = "", only = "All" } = address;
  if (!gridChanged(arm, find, only, address.rows, address.sessions)) return;
  gridSearch.value = find;
  const matches = matching(find);
  const found = rowsOf(arm).filter((row) => !find.trim() || row.own.some(matches));
  const having = (pattern) => found.filter((row) => pattern === "All" || row.pattern === pattern);
  for (const button of patternButtons) {
    const count = having(button.value).length;
    button.textContent = `${button.value} ${number(count)}`;
    button.ariaPressed = button.value === only;
    button.hidden = button.value === "Not tested" && !count && button.value !== only;
  }
  const sessions = pageOfSessions(Array.from({ length: data.sessions }, (_, n) => n + 1));
  const rows = pageOfRows(having(only)).map((row) => gridRow(row, sessions));
  const titles = ["Utterance", ...sessions.map((session) => `Session ${session}`)];
  const head = element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)));
  if (!rows.length) rows.push(element("tr", {}, element("td", { className: "empty" }, "No utterance matches.")));
  byId("grid").replaceChildren(element("thead", {}, head), element("tbody", {}, ...rows));
}

// Paper has no filters and no pages to turn, so it gets what missed, in every arm.
function drawGridForPaper() {
  const parts = data.arms.flatMap((name, arm) => {
    const missed = rowsOf(arm).filter((row) => row.rate < 1);
    const rows = missed.slice(0, MOST_ON_PAPER).map(({ utterance, ok, trials }) => {
      const cells = [clip(utterance.text, 160), utterance.subject].map((text) => element("td", {}, text));
      return element("tr", {}, ...cells, element("td", { className: "num" }, `${ok} of ${trials} passed`));
    });
    const cut = missed.length > rows.length ? `, the weakest ${rows.length} shown` : "";
    const title = `${data.arms.length > 1 ? `${data.armWord} ${name}: ` : ""}${number(missed.length)} with a miss${cut}`;
    return [element("h3", {}, title), element("table", { className: "list" }, ...rows)];
  });
  byId("grid-on-paper").replaceChildren(...parts);
}

function gridRow({ arm, utterance, own, pattern }, sessions) {
  const opener = (filters, ...children) => {
    const onclick = () => openTrials({ arm: data.arms[arm], utterance: utterance.id, ...filters });
    return element("button", { onclick }, ...children);
  };
  const cells = sessions.map((session) => {
    const { ok, unproven, trials } = tally(own.filter((trial) => columns.session[trial] === session));
    const place = element("td");
    place.dataset.session = session;
    if (!trials) {
      place.append(element("span", { title: "Not tested" }, "–"));
      return place;
    }
    const [tone, mark] = ok === trials ? (unproven ? ["warn", "?"] : ["good", "✓"]) : ok ? ["warn", "~"] : ["bad", "✕"];
    const cell = opener({ session: String(session) }, `${mark} ${ok}/${trials}`);
    cell.className = `cell ${tone}`;
    cell.ariaLabel = `Session ${session}: ${ok} of ${trials} passed${unproven ? `, ${unproven} unproven` : ""}`;
    place.append(cell);
    return place;
  });
  const about = element("small", {}, `${utterance.subject} · ${utterance.tag} · ${pattern.toLowerCase()}`);
  const title = element("th", { scope: "row" }, opener({}, clip(utterance.text, 160), about));
  return element("tr", {}, title, ...cells);
}
