// Sends the kernel a copy of the widget beside it, as plain HTML, whenever that has come to rest.

const REST_MS = 400;

function styles() {
  const isOurs = (sheet) => /splitlab-(banner|dashboard|step)/.test(sheet.ownerNode.textContent)
    || sheet.ownerNode.id === "plotly.js-style-global";
  const sheets = [...document.head.querySelectorAll("style")].map((node) => node.sheet);
  const rules = sheets.filter((sheet) => sheet && isOurs(sheet)).flatMap((sheet) => [...sheet.cssRules]);
  return [...new Set(rules.map((rule) => rule.cssText))].join("");
}

function photograph(widget) {
  const copy = widget.cloneNode(true);
  // Charts were drawn for this size, whatever the window's size is later.
  const { width, height, fontSize } = getComputedStyle(widget);
  Object.assign(copy.style, { width, height, fontSize });
  // What was typed or chosen is not in the markup until it is put there.
  const copies = copy.querySelectorAll("input, option");
  widget.querySelectorAll("input, option").forEach((field, index) => {
    copies[index].setAttribute("value", field.value);
    copies[index].toggleAttribute(field.matches("input") ? "checked" : "selected", !!(field.checked || field.selected));
  });
  // A chart's text is drawn in the page's colour, which must go on following the theme.
  const colour = getComputedStyle(widget.querySelector(".splitlab-chart") ?? widget).color;
  const html = copy.outerHTML.replaceAll(`fill: ${colour}`, "fill: currentColor");
  return `<style>${styles()}</style>${html}`;
}

function render({ model, el }) {
  let timer;
  const send = (widget) => widget.offsetWidth && model.send(photograph(widget));
  const changes = new MutationObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(() => send(el.parentElement.firstElementChild), REST_MS);
  });
  const arrival = new ResizeObserver(() => {
    if (el.parentElement) changes.observe(el.parentElement, { subtree: true, childList: true, attributes: true });
  });
  arrival.observe(el);
  return () => {
    clearTimeout(timer);
    changes.disconnect();
    arrival.disconnect();
  };
}

export default { render };
