PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench test-install

run: .venv/installed
	$(BIN)/streamlit run app.py

# The tests start dozens of processes, which would each compile the code again, and compete with threads of their own.
test test-install: export PYTHONDONTWRITEBYTECODE =
test test-install: export OMP_NUM_THREADS = 1

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: .venv/installed $(if $(filter flows,$(or $(ONLY),flows)),build/aequilibrae/installed)
	$(BIN)/python -m benchmarks $(ONLY)

test-install: .venv/installed
	$(BIN)/pytest -m install

# The baseline of one benchmark, kept apart so that it changes none of the project's own packages.
build/aequilibrae/installed:
	$(PYTHON) -m venv build/aequilibrae
	build/aequilibrae/bin/pip install --disable-pip-version-check aequilibrae==1.7.2
	touch $@

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) scripts/check_python.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check -r requirements.txt
	$(BIN)/pip install --disable-pip-version-check --no-deps -e .
	touch $@
