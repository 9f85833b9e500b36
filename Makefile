PYTHON ?= python3
BIN := .venv/bin
UV := .uv/bin/uv
INSTALL := $(UV) pip install --quiet --python .venv -c constraints.txt --editable

# uv compiles no bytecode, so with this set every process would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint upgrade

install: .venv/with-dev

# Made from outside the checkout, where pyenv would insist on the version in .python-version.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv" && "$(CURDIR)/.uv/bin/pip" install --quiet uv

# uv finds or fetches the Python that .python-version names.
.venv/made: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed .venv
	@touch $@

.venv/with-core: .venv/made setup.cfg constraints.txt | $(UV)
	$(INSTALL) .
	@touch $@

.venv/with-dev: .venv/made setup.cfg constraints.txt | $(UV)
	$(INSTALL) '.[dev]'
	@touch $@

demo: .venv/with-core
	@$(BIN)/hmc-emotion demo --model general

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# Pins the latest release of each library. torch chooses its own CUDA libraries for each platform.
upgrade: | $(UV)
	echo '# The versions that the tests pass with, from `make upgrade`. Ranges are in setup.cfg.' > constraints.new
	$(UV) pip compile --quiet --no-header --no-annotate --extra dev setup.cfg >> constraints.new
	grep -Ev '^(nvidia-|cuda-|triton)' constraints.new > constraints.txt
	rm constraints.new
