PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-fast pytest test-slow test-engine harbor-env lint docs bench cluster pins

demo: .venv/installed
	$(BIN)/orchestrate eval tasks/intake --parallel 32

# Side by side, as the linters keep only one core busy.
test: .venv/installed
	$(MAKE) --no-print-directory -j2 lint pytest

# All that needs no engine, no browser and no whole command.
test-fast: .venv/installed
	$(BIN)/pytest --quick -n 2 --dist loadfile --no-loadscope-reorder

pytest: .venv/installed
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test-slow: .venv/installed harbor-env
	$(BIN)/pytest -m slow
	EVERY_TASK=1 $(BIN)/pytest tests/tasks/test_code_review.py tests/tasks/test_code_security.py
	ORCHESTRATE_HARBOR_PYTHON=$(HARBOR_ENV)/bin/python $(BIN)/pytest tests/report/test_export_review.py -k harbor

# The containment tests, on the engine that DOCKER_HOST or the Docker context names.
# OCI_RUNTIME=runsc asks for that runtime in each of their containers.
test-engine: .venv/installed
	OCI_RUNTIME=$(OCI_RUNTIME) $(BIN)/pytest -m containment

# Harbor checks our ATIF. It needs Python 3.12 or later, so it gets an environment of its own.
HARBOR_BASE ?= python3.12
HARBOR_ENV ?= .venv/harbor
harbor-env: $(HARBOR_ENV)/installed
$(HARBOR_ENV)/installed:
	@$(HARBOR_BASE) -c 'import sys; sys.exit(sys.version_info < (3, 12))' || { echo "Name a Python 3.12 or later: make HARBOR_BASE=python3.13 ..."; exit 1; }
	$(HARBOR_BASE) -m venv $(HARBOR_ENV)
	$(HARBOR_ENV)/bin/python -m pip install --quiet harbor==0.26.0
	touch $@

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for pack in tasks/*; do $(BIN)/mypy $$pack || exit; done  # Their modules share names.
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m docs.generate_commands

bench: .venv/installed harbor-env
	HARBOR_ENV=$(HARBOR_ENV) $(BIN)/python -m bench

WORKERS ?= 2
cluster: .venv/installed
	compose/cluster up --detach --scale worker=$(WORKERS)

pins: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

# uv is several times faster, but does not read pip's settings, such as a company's mirror.
WANTED := --quiet --constraint constraints.txt --editable '.[a2a,dev,google,ray]'
.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'uv>=0.5,<1'
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode $(WANTED) \
		|| $(BIN)/python -m pip install $(WANTED)
	touch $@
