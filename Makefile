PYTHON ?= python3
BIN := .venv/bin
PINS := .ci/constraints.txt
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test lint format reference audit pins clean

demo: .venv/.installed
	$(BIN)/hmsync demo

# Many tests wait on other processes, so three workers keep two cores busy.
test: lint
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/.dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev-installed
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# Rewrites the pages of docs/ that are generated from the code.
reference: .venv/.dev-installed
	$(BIN)/python -m tests.reference

# Looks up the pins that apply to this machine in PyPI's vulnerability database. Without
# --strict, a mirror that lacks that database would pass with nothing checked.
audit: .venv/.installed
	$(PIP) install --constraint $(PINS) pip-audit
	$(BIN)/pip-audit --strict --no-deps --disable-pip --requirement $(PINS) || \
		{ echo "Not passed: a pin is vulnerable, or the database could not be asked." >&2; exit 1; }

# Pins the newest versions that pyproject.toml allows, for every Python and platform.
pins: .venv/.installed
	$(PIP) install uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--upgrade --no-header --no-annotate --quiet --output-file $(PINS)

clean:
	rm -rf .venv

.venv/.installed: pyproject.toml $(PINS)
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("hmsync needs Python 3.11 to 3.14. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) install "pip>=25.1"
	$(PIP) install --constraint $(PINS) --editable .
	$(BIN)/python -m compileall -q client server shared
	touch $@

.venv/.dev-installed: .venv/.installed
	$(PIP) install --constraint $(PINS) --editable ".[langchain,postgres]" --group dev
	touch $@
