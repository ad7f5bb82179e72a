// Called with "mark" to remember a frame's state, and with "changes" to label what differs since.
async (action) => {
  const state = new Map([["url", location.href]]);

  const read = (node, path) => {
    let own = node.nodeName;
    for (const { name, value } of node.attributes ?? []) own += `\0${name}=${value}`;
    if (node.matches?.("input, textarea, select, option")) {
      own += `\0${node.value}\0${node.checked}\0${node.selected}`;
    }
    const seen = {};
    for (const child of node.childNodes) {
      if (child.nodeType === Node.TEXT_NODE) own += `\0${child.data}`;
      if (child.nodeType !== Node.ELEMENT_NODE) continue;
      seen[child.localName] = (seen[child.localName] ?? 0) + 1;
      read(child, `${path}/${child.localName}[${seen[child.localName]}]`);
    }
    if (node.shadowRoot) read(node.shadowRoot, `${path}/#shadow`);
    state.set(`dom ${path}`, own);
  };
  read(document, "");

  const finished = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  try {
    state.set("storage cookies", document.cookie);
    for (const area of ["localStorage", "sessionStorage"]) {
      for (const [key, value] of Object.entries(window[area])) {
        state.set(`storage ${area} ${key}`, value);
      }
    }
    for (const { name } of await indexedDB.databases()) {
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
    // A sandboxed frame has no storage to read.
  }

  const key = Symbol.for("sweeper.mark");
  if (action === "mark") {
    window[key] = state;
    return [];
  }
  const before = window[key];
  if (!before) return ["document"];
  const labels = new Set([...before.keys(), ...state.keys()]);
  return [...labels].filter((label) => before.get(label) !== state.get(label)).slice(0, 1000);
}
