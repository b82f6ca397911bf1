// Shows a Markup widget's HTML, and tells the kernel what is clicked, chosen or typed in it.

// Changing only what differs keeps the focus, the scroll position and an open menu.
function patch(shown, wanted) {
  const news = [...wanted.childNodes];
  while (shown.childNodes.length > news.length) shown.lastChild.remove();
  news.forEach((next, index) => {
    const old = shown.childNodes[index];
    if (!old) return shown.append(next);
    if (old.nodeName !== next.nodeName) return old.replaceWith(next);
    if (old.nodeType !== Node.ELEMENT_NODE) return (old.data = next.data);
    const value = next.value;
    if (!old.isEqualNode(next)) {
      for (const { name } of [...old.attributes])
        if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of next.attributes) old.setAttribute(name, value);
    }
    patch(old, next);
    if (old.matches("select, input") && !old.isBeingTyped) old.value = value;
  });
}

function render({ model, el }) {
  function show() {
    const wanted = document.createElement("div");
    wanted.innerHTML = model.get("html");
    patch(el, wanted);
  }

  el.addEventListener("click", async ({ target }) => {
    const button = target.closest("button");
    const { action, argument, copy } = button?.dataset ?? {};
    if (action) model.send({ action, arguments: argument === undefined ? [] : [argument] });
    if (copy) {
      await navigator.clipboard.writeText(copy);
      button.textContent = "Copied";
    }
  });
  el.addEventListener("input", ({ target }) => (target.isBeingTyped = true));
  el.addEventListener("focusout", ({ target }) => (target.isBeingTyped = false));
  el.addEventListener("change", ({ target }) => {
    target.isBeingTyped = false;
    model.send({ action: target.dataset.action, arguments: [target.name, target.value] });
  });
  model.on("change:html", show);
  show();
}

export default { render };
