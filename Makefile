# Each target installs what it needs into .venv. Set-up talks on stderr and leaves stdin alone, so pipes work.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint $(VENV)/pins.txt
# uv then trusts the certificates that the machine trusts, as it must behind a company's proxy.
export UV_SYSTEM_CERTS ?= true
# More than two cores' worth, since many tests wait for a lease or a server.
SPREAD := --numprocesses 4 --dist worksteal
MAKEFLAGS += --no-print-directory

.PHONY: run init doctor library test test-model test-backlot test-lowest test-upgrade lint format chaos bench requirements docs

# The extras are installed only when the settings call for them. If those are wrong, the command itself says how.
NEEDED := import agent_core.models as m, agent_core.settings as s; s = s.load_settings(); \
	print("$(VENV)/.local" * m.uses_builtin(s), "$(VENV)/.mcp" * bool(s.mcp_file), \
	"$(VENV)/.postgres" * bool(s.library_url), "$(VENV)/.otel" * bool(s.otel_endpoint or s.otel_traces_endpoint))

run doctor library: $(VENV)/.base
	@$(MAKE) --silent $(VENV)/.base $$($(BIN)/python -c '$(NEEDED)' </dev/null 2>/dev/null) >&2
	@exec $(BIN)/footnote $@ $(ARGS)

init: $(VENV)/.base
	@exec $(BIN)/footnote init

test: $(VENV)/.dev
	@$(BIN)/pytest $(SPREAD) $(ARGS)

test-model: $(VENV)/.dev
	@$(BIN)/pytest -m builtin_model $(ARGS)

# The connectors against an emulator that others wrote. It gets an environment of its own.
test-backlot: $(VENV)/.dev
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(VENV)-backlot
	@$(BIN)/uv pip install --quiet --python $(VENV)-backlot/bin/python backlot==0.1.0
	@FOOTNOTE_TEST_BACKLOT=$(abspath $(VENV))-backlot/bin/python $(BIN)/pytest -m backlot $(ARGS)

# The same tests on the oldest release of each dependency that pyproject.toml allows.
test-lowest: $(BIN)/uv
	@$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)-lowest
	@$(BIN)/uv pip install --quiet --python $(VENV)-lowest/bin/python --resolution lowest-direct --editable '.[local,mcp,ocr,otel,postgres,dev]'
	@$(VENV)-lowest/bin/pytest $(SPREAD) $(ARGS)

# Upgrades a running copy of the last release to this checkout. Each gets an environment of its own.
test-upgrade: $(VENV)/.dev
	@$(BIN)/python -m tests.upgrade --environments $(VENV)-upgrade $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

chaos: $(VENV)/.dev
	@$(BIN)/python -m tests.chaos $(ARGS)

bench: $(VENV)/.dev
	@$(BIN)/python -m tests.benchmarks $(ARGS)

# The pages that are made from the code.
docs: $(VENV)/.dev
	@$(BIN)/python -m tests.bots.cli.reference

# Pins the newest releases. The last line makes a Procfile host install Footnote itself.
requirements: $(BIN)/uv
	@$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --upgrade \
		--constraint constraints.txt pyproject.toml --output-file $(VENV)/pins.txt
	@{ echo '# Written by `make requirements`.'; cat $(VENV)/pins.txt; echo .; } > requirements.txt

$(VENV)/.base: EXTRAS :=
$(VENV)/.local: EXTRAS := [local]
$(VENV)/.mcp: EXTRAS := [mcp]
$(VENV)/.otel: EXTRAS := [otel]
$(VENV)/.postgres: EXTRAS := [postgres]
$(VENV)/.dev: EXTRAS := [local,mcp,ocr,otel,postgres,dev]
$(VENV)/.base $(VENV)/.local $(VENV)/.mcp $(VENV)/.otel $(VENV)/.postgres $(VENV)/.dev: pyproject.toml requirements.txt | $(BIN)/uv
	@echo 'Installing Footnote$(EXTRAS) and its libraries…' >&2
	@grep == requirements.txt > $(VENV)/pins.txt
	@$(INSTALL) --editable '.$(EXTRAS)' </dev/null >&2
	@touch $@ $(VENV)/.base

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' </dev/null || \
		{ echo 'Footnote needs Python 3.11 or later. Name one like this: make run PYTHON=python3.12' >&2; exit 1; }
	@echo 'Making a Python environment in $(VENV)…' >&2
	@$(PYTHON) -m venv $(VENV) </dev/null >&2
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv </dev/null >&2
