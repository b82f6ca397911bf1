// Draws a Chart widget's figure, in the page's own text colour and at its container's width.
// With the class splitlab-fill it takes the container's height too, down to meta.least_height.

async function loadPlotly(model) {
  const library = await model.widget_manager.get_model(model.get("library"));
  const url = URL.createObjectURL(new Blob([library.get("value")], { type: "text/javascript" }));
  await import(url);
  return window.Plotly;
}

async function render({ model, el }) {
  const plot = el.appendChild(document.createElement("div"));
  plot.className = "splitlab-chart";
  const Plotly = await (window.splitlabPlotly ??= loadPlotly(model));
  const fills = () => el.classList.contains("splitlab-fill");
  const room = () => `${el.clientWidth} ${fills() && el.clientHeight}`;
  let drawnIn = "";

  async function draw() {
    const figure = model.get("figure");
    if (!figure) return Plotly.purge(plot);
    if (!el.clientWidth) return;
    const color = getComputedStyle(plot).color;
    const inked = figure.replaceAll('"color": "currentColor"', `"color": "${color}"`);
    const { data, layout } = JSON.parse(inked);
    drawnIn = room();
    layout.width = el.clientWidth;
    layout.font = { color, ...layout.font };
    if (fills()) layout.height = Math.max(layout.meta?.least_height ?? 0, el.clientHeight);
    const config = { displaylogo: false, displayModeBar: fills() ? false : "hover" };
    await Plotly.react(plot, data, layout, config);
    plot.dispatchEvent(new CustomEvent("splitlab-drawn", { bubbles: true }));
  }

  const resizes = new ResizeObserver(() => room() !== drawnIn && draw());
  const themes = new MutationObserver(() => setTimeout(draw, 300));
  resizes.observe(el);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  model.on("change:figure", () => ((drawnIn = ""), draw()));
  return () => {
    resizes.disconnect();
    themes.disconnect();
    Plotly.purge(plot);
  };
}

export default { render };
