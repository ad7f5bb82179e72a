// "mark" remembers a frame's state, and says whether it has a password field.
// Of what differs since, "changes" labels everything, and "signs"
// gives the signs of work in progress, the notices and the dialogs. "moves" labels what differs since
// the last "moves". "state" gives what a visitor can read, and what is stored.
async (action) => {
  const key = Symbol.for("sweeper.mark");
  const before = window[key];
  const state = new Map([["url", location.href], ["scroll", `${scrollX} ${scrollY}`]]);
  const signs = Object.fromEntries(["busy", "alerts", "errors", "texts", "reds", "prompts", "questions"].map((kind) => [kind, new Map()]));
  const NOTICE = /alert|toast|banner|notif|notice|flash|message|snackbar/i;
  const ERROR = /(^|[\s_-])(error|danger|failure)($|[\s_-])/i;
  const DIALOG = /(^|[\s_-])(modal|dialog|confirm(ation)?|popup)($|[\s_-])/i;
  const BUTTONS = ":is(button, [role=button], input[type=submit], input[type=button]):not(:disabled)";
  const visible = (node) => node.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  const SPINNER = /(^|[\s_-])(spin(ner|ning)?|load(ing|er)|busy|skeleton|processing)($|[\s_-])/i;
  const WORKING = /\wing\b.{0,40}(…|\.\.\.)|please wait|^(processing|loading|saving|submitting)\b/i;
  const endless = (animation) => animation.playState === "running" && animation.effect?.getTiming().iterations === Infinity;
  const spinning = new Set(document.getAnimations().filter(endless).map(({ effect }) => effect.target));

  const isRedSentence = (node, text) => {
    const [red, green, blue] = getComputedStyle(node).color.match(/^rgba?\((\d+), (\d+), (\d+)/)?.slice(1) ?? [];
    return red > 150 && Math.max(green, blue) < red / 3 && /(\S+\s+){3}\S|[\u3040-\u9fff]{8}/.test(text.trim());
  };
  const note = (node, path, text) => {
    const role = node.getAttribute("role");
    const names = `${node.getAttribute("class")} ${node.getAttribute("id")}`;
    const busy =
      node.ariaBusy === "true" || (role === "progressbar" && node.ariaValueNow === null) ||
      (node.localName === "progress" && node.position < 0) || spinning.has(node) ||
      (node.disabled && /^\s*\w+ing\b/.test(text)) || SPINNER.test(names) ||
      (text.length < 200 && WORKING.test(text.trim()));
    const error = ERROR.test(names) && (role === "alert" || NOTICE.test(names));
    if (text.length < 300 && text.trim() && !node.matches("script, style, title") && (action === "mark" || visible(node))) {
      signs.texts.set(path, text.trim());
      if (action === "signs" && before?.signs.texts.get(path) !== text.trim() && isRedSentence(node, text)) signs.reds.set(path, text.trim());
    }
    const dialog = node.localName === "dialog" || role?.endsWith("dialog") || node.ariaModal === "true" || DIALOG.test(names);
    const focused = node === document.activeElement && node.matches(BUTTONS);
    if (!(busy || role === "alert" || error || dialog || focused) || !visible(node)) return;
    const words = (node.innerText ?? node.textContent).trim().replace(/\s+/g, " ").slice(0, 300);
    if (busy) signs.busy.set(path, "busy");
    if (words && role === "alert") signs.alerts.set(path, words);
    if (words && error) signs.errors.set(path, words);
    const buttons = dialog ? [...node.querySelectorAll(BUTTONS)].filter(visible).length : 0;
    if (buttons || focused) signs.prompts.set(path, words || node.value || "");
    if (buttons > 1 && (role === "alertdialog" || /[?？؟]/.test(words))) signs.questions.set(path, words);
  };

  // What no attribute or text shows.
  const inside = (node) => {
    if (node.localName === "canvas") {
      const draws = window[Symbol.for("sweeper.draws")]?.get(node);
      try {
        return ["canvas", draws ?? node.toDataURL()];
      } catch {
        // It holds another origin's picture.
      }
    }
    if (node instanceof HTMLMediaElement) return ["media", `${node.paused} ${node.volume} ${node.muted} ${node.playbackRate} ${node.currentTime}`];
    if (node.matches("input, textarea, select, option")) return ["field", `${node.value}\0${node.checked}\0${node.selected}`];
    if (node.scrollTop || node.scrollLeft) return ["scroll", `${node.scrollLeft} ${node.scrollTop}`];
  };

  const lines = [];
  const PASSING = "[role=alert], [class*=toast i], [class*=snackbar i], [id*=toast i]";
  const CHOSEN = "[aria-pressed=true], [aria-selected=true], [aria-checked=true]";
  const noteLine = (node, path, text) => {
    let own = node.matches("script, style, noscript, title, option") ? "" : text;
    if (node.matches("input, textarea, select")) {
      const isUnset = ["hidden", "password", "file"].includes(node.type) || (["checkbox", "radio"].includes(node.type) && !node.checked);
      own = isUnset ? "" : `${node.value}${node.checked ? " (chosen)" : ""}`;
    } else if (node.matches(CHOSEN)) own = `${node.textContent} (chosen)`;
    own = `${own}`.trim().replace(/\s+/g, " ").slice(0, 2000);
    // A box that fades in is on its way to being seen, so its opacity does not count.
    const box = own && getComputedStyle(node).display === "contents" ? (node.parentElement ?? node) : node;
    if (own && lines.length < 5000 && box.checkVisibility({ visibilityProperty: true })) lines.push([path, own, !!node.closest(PASSING)]);
  };

  const looks = [];
  const noteLooks = (node, path) => {
    if (looks.length > 2000 || !visible(node) || spinning.has(node) || node.closest(PASSING)) return;
    const { backgroundColor, backgroundImage, transform, fill } = getComputedStyle(node);
    const own = [
      ["colours", node instanceof SVGGeometryElement ? fill : backgroundColor],
      ["pictures", node.localName === "img" ? node.src : backgroundImage],
      ["transforms", transform],
    ];
    for (const [kind, value] of own) if (!/^(none|rgba\(.*, 0\))$/.test(value)) looks.push([path, kind, value.slice(0, 200)]);
  };
  if (action === "state") {
    // What is on its way somewhere is read as it will end up.
    for (const each of document.getAnimations()) if (each instanceof CSSTransition || (each instanceof CSSAnimation && !endless(each) && each.playState === "running")) each.finish();
  }

  let hasPassword = false;
  const read = (node, path) => {
    hasPassword ||= node.localName === "input" && (node.type === "password" || node.autocomplete.endsWith("-password"));
    let own = node.nodeName;
    const [kind, content] = (node.nodeType === Node.ELEMENT_NODE && action !== "signs" && inside(node)) || [];
    if (kind) state.set(`${kind} ${path}`, `${content}`);
    for (const { name, value } of node.attributes ?? []) {
      // Frameworks copy a field's value into its attribute, or a textarea's into its text.
      if (kind !== "field" || name !== "value") own += `\0${name}=${value}`;
    }
    const seen = {};
    let text = "";
    for (const child of node.childNodes) {
      if (child.nodeType === Node.TEXT_NODE && node.localName !== "textarea") text += child.data;
      if (child.nodeType !== Node.ELEMENT_NODE) continue;
      seen[child.localName] = (seen[child.localName] ?? 0) + 1;
      read(child, `${path}/${child.localName}[${seen[child.localName]}]`);
    }
    if (node.shadowRoot) read(node.shadowRoot, `${path}/#shadow`);
    if (node.nodeType === Node.ELEMENT_NODE) for (const take of action === "state" ? [noteLine, noteLooks] : [note]) take(node, path, text);
    state.set(`dom ${path}`, `${own}\0${text}`);
  };
  read(document, "");

  if (action === "signs") {
    const fresh = (kind) => [...signs[kind]].filter(([path, sign]) => before?.signs[kind].get(path) !== sign);
    const found = Object.keys(signs).map((kind) => [kind, fresh(kind).map(([, sign]) => sign).slice(0, 30)]);
    return Object.fromEntries(found);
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
  if (action === "state") for (const area of ["localStorage", "sessionStorage", "cookie"]) storage.used.add(area);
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
    window[Symbol.for("sweeper.timers")]?.mark();
    return hasPassword;
  }
  const digest = (text) => `${[...text].reduce((sum, c) => (31 * sum + c.codePointAt(0)) | 0, 0)}`;
  const since = (earlier) => {
    if (!earlier) return [["document", ""]];
    const labels = new Set([...earlier.keys(), ...state.keys()]);
    const changed = [...labels].filter((label) => earlier.get(label) !== state.get(label));
    return changed.slice(0, 1000).map((label) => [label, digest(state.get(label) ?? "")]);
  };
  if (action === "state") {
    const stored = [...state].filter(([label]) => label.startsWith("storage "));
    return { lines, looks, stored: stored.map(([label, value]) => [label.slice(8), value.slice(0, 200000)]), changes: since(before?.state) };
  }
  if (action === "changes") return since(before?.state);
  const moves = since(window[Symbol.for("sweeper.moves")]);
  window[Symbol.for("sweeper.moves")] = state;
  return moves;
}
