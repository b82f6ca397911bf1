PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
ENGINE := .venv/engine-installed

.PHONY: lab test test-install notebooks bench host engine lint-engine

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

# Build and install the real Soroban host, to run compiled contracts. Needs Rust.
# Once it is installed, `make test` runs the engine's tests too.
engine: $(ENGINE)

lint-engine:
	cd host && cargo fmt --check && cargo clippy --release -- -D warnings

# Needs chromium, and `make engine` for the comparisons with the host.
bench: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Record the real Soroban host again, and compare with it at length. Needs Rust.
host: $(ENGINE)
	$(BIN)/python -m tests.host

$(ENGINE): $(INSTALLED) $(wildcard host/*.toml host/*.pyi host/src/*.rs)
	$(BIN)/python -m pip install --quiet ./host
	touch $@

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
