"""Real JupyterLab in headless Chromium, for tests, benchmarks and the notebooks' pictures."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
PATIENCE_MS = 120_000
needs_browser = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no chromium on PATH"
)
LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}
DRAW_EVERY_CELL = {"notebook-extension/tracker": {"windowingMode": "none"}}
# JupyterLab knows a kernel's status only from its messages, and can miss those of a slow start.
IS_READY = """name => {
  const shell = window.jupyterapp?.shell;
  const notebook = [...shell?.widgets("main") ?? []].find(each => each.context?.path === name);
  const kernel = notebook?.sessionContext.session?.kernel;
  if (kernel?.connectionStatus !== "connected") return false;
  if (shell.currentWidget !== notebook) shell.activateById(notebook.id);
  if (kernel.status !== "idle") kernel.requestKernelInfo();
  return shell.currentWidget === notebook && kernel.status === "idle";
}"""


@contextmanager
def browser_page(width=1280, height=1400):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE_MS)
        yield page
        browser.close()


class Lab:
    def __init__(self, page, folder, url, token):
        self.page, self.folder, self.url, self.token = page, folder, url, token

    def run_cells(self, *sources):
        """Write these code cells as a new notebook, and run it."""
        name = f"cells-{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)
        return self.run(name)

    def open(self, name):
        """Open a notebook of the folder, and wait for its kernel."""
        self.page.goto(f"{self.url}/lab/tree/{name}?reset&token={self.token}")
        self.page.wait_for_function(IS_READY, arg=name, polling=500)
        return self.page

    def run(self, name):
        """Open a notebook, run every cell, and wait for its charts."""
        page = self.open(name)
        page.evaluate("jupyterapp.shell.collapseLeft()")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        assert not page.locator("[data-mime-type$='stderr']", has_text="Traceback").count()
        page.wait_for_function(
            """() => !document.body.innerText.includes('Loading widget')
              && [...document.querySelectorAll('.splitlab')].every(panel =>
                panel.querySelector('.main-svg, .splitlab-banner.error, table, .advice'))""",
            polling=250,
        )
        return page

    def redrawn(self, action):
        """Do something, and wait until a chart has been drawn again."""
        self.page.evaluate(
            """() => { window.drawn = false;
              document.addEventListener('splitlab-drawn', () => drawn = true, {once: true}) }"""
        )
        action()
        self.page.wait_for_function("window.drawn")

    def control(self, title):
        """A row of a dashboard's sidebar, or a panel's control."""
        label = self.page.locator("label").get_by_text(title, exact=True)
        return self.page.locator(".splitlab-row, .widget-inline-hbox").filter(has=label).first

    def type(self, title, text):
        box = self.control(title).locator("input")
        box.fill(text)
        box.press("Enter")

    def settled(self):
        """Wait until no dashboard is running, sampling its risk or searching for advice."""
        self.page.wait_for_function(
            """() => [...document.querySelectorAll('.splitlab-dashboard')].every(dashboard =>
              !dashboard.querySelector('.splitlab-busy')
              && !/Sampling…|Searching for/.test(dashboard.textContent))"""
        )

    def press(self, title, key="ArrowRight"):
        """Move a slider with the keyboard: an arrow, Home or End."""
        self.redrawn(lambda: self.control(title).locator(".noUi-handle").press(key))

    def choose(self, title, option):
        self.redrawn(lambda: self.control(title).locator("select").select_option(label=option))


@contextmanager
def jupyter_lab(folder=None, *, dark=False, command=None, **viewport):
    """A `Lab` on a folder, by default an empty one, with settings of its own.

    With a `command`, such as `splitlab lab`, cells are drawn as a user's are: when on screen.
    """
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token, home = probe.getsockname()[1], secrets.token_hex(), Path(scratch)
        probe.close()
        folder = Path(folder or tempfile.mkdtemp(dir=home))
        theme = {"theme": f"JupyterLab {'Dark' if dark else 'Light'}"}
        settings = LAB_SETTINGS | {"apputils-extension/themes": theme}
        for plugin, values in (settings if command else settings | DRAW_EVERY_CELL).items():
            path = home / "settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        server = subprocess.Popen(
            [
                *(command or [sys.executable, "-m", "jupyterlab", str(folder)]),
                *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1"),
                *(f"--port={port}", f"--IdentityProvider.token={token}"),
                *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
            ],
            env=os.environ
            | {
                # The kernel imports this checkout, unless the command is an installed one.
                "PYTHONPATH": "" if command else str(Path(__file__).parents[1]),
                "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
                "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
            },
            cwd=folder,
            stderr=subprocess.DEVNULL,
        )
        try:
            _wait_for(server, port)
            with browser_page(**viewport) as page:
                yield Lab(page, folder, f"http://127.0.0.1:{port}", token)
        finally:
            server.terminate()
            server.wait()


def _wait_for(server, port):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if not client.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.1)
    raise RuntimeError("JupyterLab did not start")
