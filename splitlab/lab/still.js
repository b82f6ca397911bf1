// Running every cell sends JupyterLab to the last one. This keeps the reader's cell where it is,
// until the reader next does anything, such as a click in the table of contents.
window.splitlabKeepsPlace ??= (() => {
  // Before its kernel is up, JupyterLab would clear every output and run nothing.
  const hasKernel = (button) => button.closest(".jp-NotebookPanel").querySelector(
    '.jp-Notebook-ExecutionIndicator:is([data-status="idle"], [data-status="busy"])');

  async function clickOnceStarted(button) {
    Object.assign(button, { disabled: true, textContent: "Starting Python…" });
    const until = Date.now() + 15_000; // with no kernel at all, JupyterLab then asks for one
    while (button.isConnected && !hasKernel(button) && Date.now() < until) {
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
    Object.assign(button, { disabled: false, textContent: "▶ Run this notebook" }).click();
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest('[data-commandlinker-command="notebook:run-all-cells"]');
    const scroller = button?.closest(".jp-WindowedPanel-outer");
    if (!scroller) return;
    if (event.isTrusted && !hasKernel(button)) {
      event.stopPropagation();
      return clickOnceStarted(button);
    }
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
