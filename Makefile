PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Two files at a time. OpenBLAS's threads spin while they wait, which stalls both on a small machine.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

.PHONY: book test lowest lint notebooks results findings benchmarks

book: .venv/.book  ## Run the chapters and build the book; STUDY=my.yml runs them on your cohort
	$(BIN)/python tools/book.py $(if $(STUDY),"$(STUDY)")

test: lint  ## Everything that CI checks
	$(PYTEST)
	$(PYTEST) --nbval --nbval-current-env notebooks/*.ipynb

lowest: | $(BIN)/uv  ## The tests on the lowest versions that pyproject.toml allows; TESTS=PATHS runs only those
	UV_SYSTEM_CERTS=true $(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	UV_SYSTEM_CERTS=true $(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct -e ".[test]"
	PATH="$(CURDIR)/.venv/lowest/bin:$$PATH" pytest $(TESTS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.book  ## After editing a chapter's script, bring its stored notebook up to date
	$(BIN)/python tools/book.py --update

results: .venv/.book  ## Regenerate the studies' tables in data/results from $LEANCLIP_DATA
	$(BIN)/python tools/results.py $(STUDIES)

findings: .venv/.book  ## Write data/results into the README, the front page and the claims
	$(BIN)/python tools/findings.py

benchmarks: .venv/.test  ## Regenerate data/results/benchmarks; needs an idle machine
	$(BIN)/python tests/benchmarks/calibration.py
	$(BIN)/python tests/benchmarks/speed.py --out data/results/benchmarks/speed.csv

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --quiet uv

.venv/.book .venv/.test: .venv/.%: pyproject.toml uv.lock | $(BIN)/uv
	UV_SYSTEM_CERTS=true $(BIN)/uv sync --quiet --frozen --inexact --compile-bytecode --python $(BIN)/python --extra $*
	touch $@
