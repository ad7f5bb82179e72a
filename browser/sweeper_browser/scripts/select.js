// How many elements match, and the first one's text and attribute. `reading` is that of a check.
(selector, attribute, reading) => {
  const within = (root) => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("*")].flatMap((host) => (host.shadowRoot ? within(host.shadowRoot) : [])),
  ];
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  const isFoldedAway = (node) => {
    const { width, height } = node.getBoundingClientRect();
    const style = getComputedStyle(node);
    const clips = style.overflow !== "visible" && !["inline", "contents"].includes(style.display);
    // The overflow of these two is the window's.
    return clips && Math.min(width, height) <= 1 && !node.matches("html, body");
  };
  const isVisible = (node) => {
    // These have no box of their own.
    if (node.matches("option, optgroup") && node.closest("select")) return isVisible(node.closest("select"));
    if (getComputedStyle(node).display === "contents") return isVisible(parentOf(node));
    if (!node.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return false;
    let { right } = node.getBoundingClientRect();
    for (let each = node; each; each = parentOf(each)) {
      if (isFoldedAway(each)) return false;
      right += each.scrollLeft;
    }
    if (right < 0 && getComputedStyle(node).direction === "ltr") return false;
    return frameElement?.checkVisibility({ visibilityProperty: true }) ?? true;
  };
  const visibleText = (node) =>
    [...node.childNodes]
      .map((child) => (child instanceof Text ? child.data : child instanceof Element && isVisible(child) ? visibleText(child) : ""))
      .join("");

  let found;
  try {
    found = reading === "source" ? [...document.querySelectorAll(selector)] : within(document);
  } catch (error) {
    return { error: error.message };
  }
  const asSeen = reading === "visible" && !attribute;
  const hidden = found.length;
  // Nobody sees what is in the head as part of the page, so a check of it means its markup.
  if (asSeen) found = found.filter((node) => document.head?.contains(node) || isVisible(node));
  const [first] = found;
  if (!first) return { count: 0, text: null, attribute: null, hidden };
  const text = (asSeen ? visibleText(first) : first.textContent).trim();
  if (reading === "source") return { count: found.length, text, attribute: first.getAttribute(attribute) };
  const isField = attribute === "value" && first.matches("input, textarea, select");
  return { count: found.length, text: text.replace(/\s+/g, " "), attribute: isField ? first.value : first.getAttribute(attribute) };
}
