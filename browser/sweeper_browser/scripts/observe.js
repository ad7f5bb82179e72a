// "mark" remembers a frame's state. Of what differs since, "changes" labels everything, "busy" the
// signs of work in progress, and "alerts" gives the text of each notice. "moves" labels what differs
// since the last "moves".
async (action) => {
  const state = new Map([["url", location.href], ["scroll", `${scrollX} ${scrollY}`]]);
  const signs = { busy: new Map(), alerts: new Map() };
  const SPINNER = /(^|[\s_-])(spin(ner|ning)?|load(ing|er)|busy|skeleton|processing)($|[\s_-])/i;
  const WORKING = /\wing\b.{0,40}(…|\.\.\.)|please wait|^(processing|loading|saving|submitting)\b/i;
  const endless = (animation) => animation.playState === "running" && animation.effect?.getTiming().iterations === Infinity;
  const spinning = new Set(document.getAnimations().filter(endless).map(({ effect }) => effect.target));

  const note = (node, path, text) => {
    const role = node.getAttribute("role");
    const busy =
      node.ariaBusy === "true" || (role === "progressbar" && node.ariaValueNow === null) ||
      (node.localName === "progress" && node.position < 0) || spinning.has(node) ||
      (node.disabled && /^\s*\w+ing\b/.test(text)) ||
      SPINNER.test(`${node.getAttribute("class")} ${node.getAttribute("id")}`) ||
      (text.length < 200 && WORKING.test(text.trim()));
    if (!(busy || role === "alert") || !node.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return;
    if (busy) signs.busy.set(path, "busy");
    if (role === "alert") signs.alerts.set(path, node.textContent.trim().slice(0, 300));
  };

  const read = (node, path) => {
    let own = node.nodeName;
    for (const { name, value } of node.attributes ?? []) own += `\0${name}=${value}`;
    if (node.matches?.("input, textarea, select, option")) {
      own += `\0${node.value}\0${node.checked}\0${node.selected}`;
    }
    const seen = {};
    let text = "";
    for (const child of node.childNodes) {
      if (child.nodeType === Node.TEXT_NODE) text += child.data;
      if (child.nodeType !== Node.ELEMENT_NODE) continue;
      seen[child.localName] = (seen[child.localName] ?? 0) + 1;
      read(child, `${path}/${child.localName}[${seen[child.localName]}]`);
    }
    if (node.shadowRoot) read(node.shadowRoot, `${path}/#shadow`);
    if (node.nodeType === Node.ELEMENT_NODE) note(node, path, text);
    state.set(`dom ${path}`, `${own}\0${text}`);
  };
  read(document, "");

  const key = Symbol.for("sweeper.mark");
  const before = window[key];
  if (action in signs) {
    const fresh = [...signs[action]].filter(([path, sign]) => before?.signs[action].get(path) !== sign);
    return fresh.map(([, sign]) => sign).slice(0, 10);
  }

  const finished = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  const storage = window[Symbol.for("sweeper.storage")] ?? { used: new Set() };
  const readArea = (area) => {
    try {
      if (area === "cookie") state.set("storage cookies", document.cookie);
      for (const [key, value] of area.endsWith("Storage") ? Object.entries(window[area]) : []) {
        state.set(`storage ${area} ${key}`, value);
      }
    } catch {
      // A sandboxed frame has no storage to read.
    }
  };
  storage.used.forEach(readArea);
  if (action === "mark") storage.onFirstUse = readArea;
  try {
    for (const { name } of storage.used.has("indexedDB") ? await indexedDB.databases() : []) {
      const database = await finished(indexedDB.open(name));
      try {
        for (const store of database.objectStoreNames) {
          const records = database.transaction(store).objectStore(store);
          const content = [records.count(), records.getAll(null, 1000)].map(finished);
          state.set(`storage indexedDB ${name} ${store}`, JSON.stringify(await Promise.all(content)));
        }
      } finally {
        database.close();
      }
    }
  } catch {
    // Nor any database.
  }

  if (action === "mark") {
    window[key] = { state, signs };
    return [];
  }
  const digest = (text) => `${[...text].reduce((sum, c) => (31 * sum + c.codePointAt(0)) | 0, 0)}`;
  const since = (earlier) => {
    if (!earlier) return [["document", ""]];
    const labels = new Set([...earlier.keys(), ...state.keys()]);
    const changed = [...labels].filter((label) => earlier.get(label) !== state.get(label));
    return changed.slice(0, 1000).map((label) => [label, digest(state.get(label) ?? "")]);
  };
  if (action === "changes") return since(before?.state);
  const moves = since(window[Symbol.for("sweeper.moves")]);
  window[Symbol.for("sweeper.moves")] = state;
  return moves;
}
