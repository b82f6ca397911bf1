# For a browser: the texts of a page's charts that the edge of their chart would cut.
CHART_TEXT_OUTSIDE = """[...document.querySelectorAll(".splitlab-chart text")].filter((text) => {
  const [own, chart] = [text, text.closest("svg")].map((each) => each.getBoundingClientRect());
  return ["left", "top"].some((side) => own[side] < chart[side] - 1)
    || ["right", "bottom"].some((side) => own[side] > chart[side] + 1);
}).map((text) => text.textContent)"""
