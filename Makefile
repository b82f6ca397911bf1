PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: lab test test-install notebooks bench host

lab: $(INSTALLED)
	$(BIN)/splitlab lab $(LAB_OPTIONS)

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadscope --nbval tests notebooks

# Install from a wheel and from git, outside the checkout, and use what was installed.
test-install: $(INSTALLED)
	$(BIN)/pytest -m install tests/test_install.py

# Run every notebook again, and save its outputs and pictures. Needs chromium.
notebooks: $(INSTALLED)
	$(BIN)/python -m tests.refresh_notebooks $(ONLY)

# Needs chromium, and Rust for the comparison with the host.
bench: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Record the real Soroban host again, and compare with it at length. Needs Rust.
host: $(INSTALLED)
	$(BIN)/python -m tests.host

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
