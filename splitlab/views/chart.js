// Draws a Chart widget's figure, in the page's own text colour and at its container's width.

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
  let width = 0;

  async function draw() {
    const figure = model.get("figure");
    if (!figure) return Plotly.purge(plot);
    if (!el.clientWidth) return;
    const { data, layout } = JSON.parse(figure);
    width = el.clientWidth;
    const font = { color: getComputedStyle(plot).color, ...layout.font };
    await Plotly.react(plot, data, { ...layout, width, font }, { displaylogo: false });
    plot.dispatchEvent(new CustomEvent("splitlab-drawn", { bubbles: true }));
  }

  const resizes = new ResizeObserver(() => el.clientWidth !== width && draw());
  const themes = new MutationObserver(() => setTimeout(draw, 300));
  resizes.observe(el);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  model.on("change:figure", draw);
  return () => {
    resizes.disconnect();
    themes.disconnect();
    Plotly.purge(plot);
  };
}

export default { render };
