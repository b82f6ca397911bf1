// Read-only text with a button that copies it. It hides while there is no text.

function render({ model, el }) {
  const row = el.appendChild(document.createElement("div"));
  const button = row.appendChild(document.createElement("button"));
  const area = row.appendChild(document.createElement("textarea"));
  row.className = "splitlab-copy";
  button.className = "jupyter-button";
  Object.assign(area, { readOnly: true, rows: 2, ariaLabel: model.get("label") });

  function show() {
    area.value = model.get("text");
    row.hidden = !area.value;
    button.textContent = `Copy ${model.get("label")}`;
  }

  button.onclick = async () => {
    area.select(); // where the page may not use the clipboard, the keyboard can
    await navigator.clipboard.writeText(area.value);
    button.textContent = "Copied";
  };
  model.on("change:text", show);
  show();
}

export default { render };
