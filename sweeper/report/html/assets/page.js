
// Draws the page from its address, and wires up the parts that come ready-made.
const all = (selector) => [...document.querySelectorAll(selector)];

function draw() {
  readAddress();
  const armsOf = (part) => part.dataset.arm.split(" ").map(Number);
  const finding = byId(address.place)?.closest(".advice");
  let arm = Math.max(data.arms.indexOf(address.shown), 0);
  if (finding && !armsOf(finding).includes(arm)) [arm] = armsOf(finding);
  byId("arm").selectedIndex = arm;
  for (const part of all("[data-arm]")) part.classList.toggle("away", !armsOf(part).includes(arm));
  if (finding) finding.open = true;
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

document.addEventListener("click", (event) => {
  const { target } = event;
  const opener = target.closest("[data-open]");
  // A drag over a table's row selects its text, and asks for nothing else.
  const selecting = !target.closest("button") && !getSelection().isCollapsed;
  // What stands in a part that follows the menu opens the trials of the arm that is shown.
  const follows = data.arms.length > 1 && opener?.closest("nav, .advice");
  const shown = follows ? { arm: data.arms[byId("arm").selectedIndex] } : {};
  if (opener && !selecting) openTrials({ ...JSON.parse(opener.dataset.open), ...shown });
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

// A link within the page keeps the filters, and the arm unless it names its own.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']:not(dialog a)");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const place = link.hash.slice(1);
  go({ place, ...(data.arms.length > 1 && link.dataset.shown && { shown: link.dataset.shown }) });
  scrollToPlace();
  Object.assign(byId(place), { tabIndex: -1 }).focus({ preventScroll: true });
});

// A selection that is dragged out of the list also ends in a click outside it.
const isOutside = ({ target, clientX }) => target === dialog && clientX < dialog.getBoundingClientRect().left;
let pressedOutside = false;
dialog.onpointerdown = (event) => (pressedOutside = isOutside(event));
dialog.onclick = (event) => void (pressedOutside && isOutside(event) && closeTrials());
dialog.oncancel = byId("close").onclick = closeTrials;
byId("clear").onclick = () => openTrials({});
byId("arm").onchange = ({ target }) =>
  go({ shown: data.arms[target.selectedIndex], rows: "", place: address.place.replace(/^finding.*/, "advice") });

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
