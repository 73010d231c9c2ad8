PYTHON ?= python3
BIN := .venv/bin
# One worker more than two cores, since a fifth of the tests' time is spent waiting for other processes.
PYTEST_ARGS ?= -n 3 --dist loadfile --no-loadscope-reorder
AGENTS ?= .venv/agents
AGENT_PACKAGES ?= @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
# Bytecode matters here: the tests start many short processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install models programs browser lint quick test test-agents demo lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	@# uv is far quicker, but does not read pip's settings, so pip has the last word.
	-$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

models: install
	$(BIN)/python -m tests.support.models

programs:
	$(PYTHON) tests/support/programs.py

browser: install programs
	$(BIN)/python -m tests.support.browser

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For daily work: no browser, no PostgreSQL, and none of the tests that start many processes.
quick: install
	$(BIN)/pytest $(PYTEST_ARGS) -m "not slow and not postgres"

# The downloads wait for the network while the installer and the linters compute.
test:
	$(MAKE) -j4 programs lint models browser
	$(BIN)/pytest $(PYTEST_ARGS)

# The real Claude Code and Codex, against a scripted model on loopback. It needs Node.js, and no account.
test-agents: install
	npm install --prefix $(AGENTS) --no-audit --no-fund $(AGENT_PACKAGES)
	CLEW_TEST_AGENTS=$(AGENTS) $(BIN)/pytest tests/real_agents

demo: install
	$(BIN)/python examples/demo.py

lock: install
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
