// What a visitor could press, each with the empty fields that go with it, and the page's named values.
(() => {
  const within = (root) => [...root.querySelectorAll("*")].flatMap((node) => [node, ...(node.shadowRoot ? within(node.shadowRoot) : [])]);
  const everything = within(document).slice(0, 5000);
  const seen = everything.filter((node) => node.checkVisibility({ visibilityProperty: true }) && node.getClientRects().length);
  const tidy = (text) => (text ?? "").trim().replace(/\s+/g, " ");
  const textOf = (node) => tidy(node.innerText ?? node.textContent);
  const isMinted = (name) => /\d{3}|^(radix|mat|cdk|headlessui|ember|react|ng|css|sc)\b|[^\w-]|^[^a-z]/i.test(name);

  // A name survives a rewording, and words survive other markup. A position survives neither.
  const selectorOf = (node) => {
    const tag = CSS.escape(node.localName);
    const isFirst = (css, words = "") => seen.find((each) => each.matches(css) && tidy(each.textContent).toLowerCase().includes(words)) === node;
    const named = ["data-testid", "name", "aria-label", "title", "placeholder"].filter((name) => node.getAttribute(name));
    const own = named.map((name) => `${tag}[${name}="${node.getAttribute(name).replace(/["\\]/g, "\\$&")}"]`).filter((css) => !/[\n\r\f]/.test(css));
    const byName = [...(node.getAttribute("id") && !isMinted(node.getAttribute("id")) ? [`#${node.getAttribute("id")}`] : []), ...own].find((css) => isFirst(css));
    if (byName) return byName;
    const lines = (node.innerText ?? "").split("\n").map(tidy).filter((line) => /^[^"\\]*\p{L}[^"\\]*$/u.test(line));
    const classes = [...node.classList].filter((name) => !isMinted(name)).slice(0, 4).map((name) => `${tag}.${name}`);
    for (const words of lines.slice(0, 3).map((line) => line.slice(0, 40).trim()))
      for (const css of [tag, ...classes]) if (isFirst(css, words.toLowerCase())) return `${css}:has-text("${words}")`;
    const byClass = classes.find((css) => isFirst(css));
    if (byClass || !node.parentElement) return byClass ?? tag;
    const place = [...node.parentElement.children].filter((each) => each.localName === node.localName).indexOf(node) + 1;
    return `${selectorOf(node.parentElement)} > ${tag}:nth-of-type(${place})`;
  };

  const FIELD = "textarea, select, input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset], [type=file], [type=range], [type=color])";
  const fields = seen.filter((node) => node.matches(FIELD) && !node.disabled && !node.readOnly);
  const fieldsOf = (button) => {
    let box = button.form && button.type === "submit" ? button.form : button.parentElement;
    const isAlone = (node) => node && node !== document.body && node.querySelectorAll("button").length <= 1;
    for (let up = 2; !button.form && up-- && isAlone(box?.parentElement) && !box.querySelector(FIELD); ) box = box.parentElement;
    return box && (box === button.form || isAlone(box)) ? fields.filter((field) => box.contains(field)) : [];
  };
  const described = (field) => ({
    selector: selectorOf(field),
    name: field.name || field.id || tidy(field.labels?.[0]?.textContent) || field.placeholder || "",
    type: field.type,
    hint: field.placeholder ?? "",
    choices: [...(field.options ?? [])].filter((option) => option.value && !option.disabled).slice(0, 5).map((option) => option.value),
  });
  const isEmpty = (field) => (["checkbox", "radio"].includes(field.type) ? field.required && field.validity.valueMissing : !field.value);

  const PRESSED = "button, summary, [role=button], [role=tab], [role=menuitem], [onclick], input:is([type=submit], [type=button], [type=image]), a:is(:not([href]), [href='#'], [href^='javascript:'])";
  const points = (node) => node && getComputedStyle(node).cursor === "pointer";
  const isPressed = (node) => node.matches(PRESSED) || (points(node) && !points(node.parentElement) && !node.closest("a, label, select, input, svg"));
  const counts = new Map();
  const buttons = [];
  for (const node of seen.filter(isPressed)) {
    const all = node.matches("button, input") ? fieldsOf(node) : [];
    const empty = all.filter(isEmpty);
    const words = tidy([textOf(node) || node.value, node.ariaLabel, node.title].join(" ")).slice(0, 100);
    const row = node.closest("li, tr, article") ?? node;
    const kind = `${node.localName} ${node.getAttribute("class")} ${row === node && node.matches(PRESSED) ? words.replace(/\d+/g, "") : [...row.querySelectorAll(PRESSED)].indexOf(node)}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const isOff = node.disabled && !empty.length;
    // To press it would be to call that tool, whatever the tool may do.
    const sendsATool = node.form?.hasAttribute("toolname") && ["submit", "image"].includes(node.type);
    if (isOff || sendsATool || counts.get(kind) > 8 || buttons.length >= 80 || all.some((field) => field.type === "password")) continue;
    const hints = [node.getAttribute("id"), node.getAttribute("class"), node.form?.getAttribute("action")].join(" ");
    buttons.push({ selector: selectorOf(node), words, hints, kind, fields: empty.slice(0, 12).map(described) });
  }

  const values = [];
  const note = (context, key, value) => value && value.length <= 80 && values.length < 600 && values.push([context, key, value]);
  for (const node of everything) {
    const context = `${node.getAttribute("class") ?? ""} ${node.parentElement?.getAttribute("id") ?? ""}`.slice(0, 100);
    for (const [key, value] of Object.entries(node.dataset ?? {})) note(context, key, value);
    if (node.matches("option")) note("", node.closest("select")?.name || node.closest("select")?.id || "", node.value);
    if (node.matches("td")) note(node.closest("table")?.id ?? "", tidy(node.closest("table")?.rows[0]?.cells[node.cellIndex]?.textContent), textOf(node));
  }
  const names = seen.filter((node) => node.matches("h2, h3, h4, [class*=name i], [class*=title i], li:not(:has(*)), li > :first-child"));
  // One of many alike names an item. One of a kind is a heading of the page.
  const shapeOf = (node) => `${node.localName} ${node.getAttribute("class")}`;
  const alike = Map.groupBy(names.filter((node) => !node.closest("nav, footer")), shapeOf);
  for (const [shape, nodes] of [...alike].sort((a, b) => b[1].length - a[1].length)) for (const node of nodes.slice(0, 10)) note(shape.slice(0, 100), "name", textOf(node));
  return { buttons, values };
})()
