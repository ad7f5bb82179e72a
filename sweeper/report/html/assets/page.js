
// Draws the page from its address, and wires up the parts that come ready-made.
const all = (selector) => [...document.querySelectorAll(selector)];

function draw() {
  readAddress();
  const arm = Math.max(data.arms.indexOf(address.shown), 0);
  byId("arm").selectedIndex = arm;
  for (const part of all("[data-arm]")) part.classList.toggle("away", Number(part.dataset.arm) !== arm);
  if (byId(address.place)?.matches(".advice")) byId(address.place).open = true;
  drawGrid(arm);
  drawTrials();
}

function scrollToPlace() {
  if (address.place !== "trials") byId(address.place)?.scrollIntoView();
}

// On Back and Forward the browser restores the scroll. An address that is new here has none.
function arrive() {
  draw();
  if (!history.state) scrollToPlace();
  history.replaceState("seen", "");
}

function showMore(button) {
  const [next, ...later] = button.parentElement.querySelectorAll("template");
  const first = next.content.firstElementChild;
  next.replaceWith(next.content);
  button.hidden = !later.length;
  if (!first.matches("button")) first.tabIndex = -1;
  first.focus();
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const opener = target.closest("[data-open]");
  // A drag over a table's row selects its text, and asks for nothing else.
  const selecting = !target.closest("button") && !getSelection().isCollapsed;
  if (opener && !selecting) openTrials(JSON.parse(opener.dataset.open));
  if (target.matches("[data-more]")) showMore(target);
  const finding = target.closest(".advice > summary")?.parentElement;
  if (finding && !finding.open) {
    event.preventDefault();
    go({ place: finding.id });
  } else if (finding?.id === address.place) {
    event.preventDefault();
    finding.open = false;
    go({ place: "advice" });
  }
});

// A link within the page keeps the arm and the filters.
for (const link of all("a[href^='#']")) {
  const place = link.hash.slice(1);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ place });
    scrollToPlace();
    Object.assign(byId(place), { tabIndex: -1 }).focus({ preventScroll: true });
  };
}

// A selection that is dragged out of the list also ends in a click outside it.
const isOutside = ({ target, clientX }) => target === dialog && clientX < dialog.getBoundingClientRect().left;
let pressedOutside = false;
dialog.onpointerdown = (event) => (pressedOutside = isOutside(event));
dialog.onclick = (event) => void (pressedOutside && isOutside(event) && closeTrials());
dialog.oncancel = byId("close").onclick = closeTrials;
byId("clear").onclick = () => openTrials({});
byId("arm").onchange = ({ target }) => go({ shown: data.arms[target.selectedIndex], rows: "" });

// A modal list would be drawn over every sheet, so on paper it follows the report.
const foldedForScreen = [];
onbeforeprint = () => {
  for (const rest of all("template")) rest.replaceWith(rest.content);
  for (const button of all("[data-more]")) button.hidden = true;
  foldedForScreen.push(...all(".advice:not([open])"));
  for (const finding of foldedForScreen) finding.open = true;
  drawGridForPaper();
  if (dialog.open) {
    dialog.close();
    dialog.show();
  }
};
onafterprint = () => {
  for (const finding of foldedForScreen.splice(0)) finding.open = false;
  dialog.close();
  draw();
};

onpopstate = arrive;
arrive();
