
// Wires up the parts of the page that come ready-made.
function showArm() {
  const arm = byId("arm").selectedIndex;
  for (const part of document.querySelectorAll("[data-arm]")) {
    part.hidden = Number(part.dataset.arm) !== arm;
  }
  loadGrid(arm);
}

function showMore(button) {
  const [next, ...later] = button.parentElement.querySelectorAll("template");
  next.replaceWith(next.content);
  button.hidden = !later.length;
}

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) openTrials(JSON.parse(opener.dataset.open));
  if (target.matches("[data-more]")) showMore(target);
});
dialog.onclick = ({ target, offsetX }) => {
  if (target === dialog && offsetX < 0) dialog.close();
};
byId("close").onclick = () => dialog.close();
byId("clear").onclick = () => openTrials({});
byId("arm").onchange = showArm;
showSessions(Array.from({ length: data.sessions }, (_, n) => n + 1));
showArm();
