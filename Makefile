PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test

demo: .venv/.demo
	$(BIN)/pairwright demo

test: .venv/.dev .venv/web/package.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	CUDA_VISIBLE_DEVICES= $(BIN)/pytest --numprocesses 2 --dist worksteal --ignore tests/test_gpu.py
	$(BIN)/pytest tests/test_gpu.py

# .venv/.demo and .venv/.dev each record that the extra of that name is installed.
.venv/.%: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

# onnxruntime-web, for the tests of `export --web`. Where it cannot be installed, those that need it are skipped.
.venv/web/package.json: src/pairwright/decoding/web/site/package.json
	mkdir -p $(@D) && cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --silent || rm $@
