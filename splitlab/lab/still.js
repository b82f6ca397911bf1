// Running every cell sends JupyterLab to the last one. This keeps the reader's cell where it is,
// until the reader next does anything, such as a click in the table of contents.
window.splitlabKeepsPlace ??= (() => {
  document.addEventListener("click", ({ target }) => {
    const button = target.closest('[data-commandlinker-command="notebook:run-all-cells"]');
    const scroller = button?.closest(".jp-WindowedPanel-outer");
    if (!scroller) return;
    const cell = button.closest(".jp-Cell");
    const top = cell.getBoundingClientRect().top;
    const until = Date.now() + 60_000;
    const reader = new AbortController();
    for (const kind of ["wheel", "keydown", "pointerdown"]) {
      document.addEventListener(kind, () => reader.abort(), { capture: true, signal: reader.signal });
    }
    (function hold() {
      if (reader.signal.aborted || !cell.isConnected || Date.now() > until) return reader.abort();
      scroller.scrollTop += cell.getBoundingClientRect().top - top;
      requestAnimationFrame(hold);
    })();
  }, true);
  return true;
})();
