PYTHON ?= python3
BIN := .venv/bin

.PHONY: example quick test lint

example: .venv/.base
	$(BIN)/kconfig-opt --kernel-config --target mi300x examples/matmul.mlir

quick: .venv/.dev
	$(BIN)/pytest -n auto -m "not slow"

test: .venv/.dev
	$(BIN)/pytest -n auto
	$(BIN)/lit -sv test/lit

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q kconfig
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet --editable '.[dev,iree,wgpu]'
	touch $@
