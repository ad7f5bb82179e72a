
// The buttons that any page may have: Show more, and Copy.
function showMore(button) {
  const [next, ...later] = button.parentElement.querySelectorAll("template");
  const first = next.content.firstElementChild;
  next.replaceWith(next.content);
  button.hidden = !later.length;
  if (!first.matches("button")) first.tabIndex = -1;
  first.focus();
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  const isCopied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = isCopied ? "Copied" : "Selected: now copy it";
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-more]")) showMore(target);
  if (target.matches("[data-copy]")) copy(target);
});
