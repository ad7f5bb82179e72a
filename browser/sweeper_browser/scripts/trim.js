// A selector engine, since that runs in the isolated world from which Playwright takes a snapshot. What
// it sets on a node there, the page never sees. Given a number, it masks each password and ends the
// tree once that many characters are sure to be shown. Given 0, it undoes that.
(() => {
  const SHORTEST_LINE = 12;
  const LINES = "a[href], button, input, select, textarea, option, td, th, li, h1, h2, h3, h4, img[alt]:not([alt=''])";
  let changed = [];
  const set = (node, name, value) => {
    Object.defineProperty(node, name, { value, configurable: true });
    changed.push([node, name]);
  };

  const trim = (document, left) => {
    const walk = (parent) => {
      for (let node = parent.firstChild; node; node = node.nextSibling) {
        if (node instanceof Text) left -= Math.min(node.data.trim().replace(/\s+/g, " ").length, 500);
        if (node instanceof Element) visit(node);
        if (left < 0) return set(node, "nextSibling", null);
      }
    };
    const visit = (node) => {
      if (node.matches("input:is([type=password], [autocomplete$=-password])") && node.value) set(node, "value", "••••••••");
      if (!node.checkVisibility({ visibilityProperty: true }) && !node.matches("option, optgroup")) {
        if (getComputedStyle(node).display === "none") {
          if (node.getElementsByTagName("*")[500]) set(node, "firstChild", null);
          return;
        }
        if (node.matches("noscript, details:not([open]) *")) return;
      }
      if (node.matches(LINES) && node.type !== "hidden") left -= SHORTEST_LINE;
      if (node.shadowRoot) walk(node.shadowRoot);
      walk(node);
    };
    walk(document);
  };

  const queryAll = (root, characters) => {
    for (const [node, name] of changed) delete node[name];
    changed = [];
    if (+characters) trim(root, +characters);
    return [];
  };
  return { queryAll, query: (root, characters) => queryAll(root, characters)[0] ?? null };
})()
