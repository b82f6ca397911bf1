import os
from pathlib import Path

import pytest

from splitlab.engine import binding
from splitlab.files import shipped

CONTRACTS = Path(__file__).parent / "contracts"
EXAMPLE = shipped("notebooks") / "example"
LOYALTY, VAULT = EXAMPLE / "loyalty.wasm", CONTRACTS / "vault.wasm"

needs_host = pytest.mark.skipif(
    not binding.is_installed() and not os.environ.get("CI"),
    reason="the Soroban host is not installed; `make engine` builds it, with Rust",
)
