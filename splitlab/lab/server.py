"""The Jupyter server extension that saves stills. data/lab turns it on."""

import atexit
import os
import shutil
from tempfile import mkdtemp
from typing import Any

from splitlab.lab.stills import FOLDER_VARIABLE, keep_stills


def _load_jupyter_server_extension(server: Any) -> None:
    os.environ[FOLDER_VARIABLE] = folder = mkdtemp(prefix="splitlab-")  # kernels inherit it
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server.contents_manager.register_pre_save_hook(keep_stills)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
