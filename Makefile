PYTHON ?= python3
BIN := .venv/bin
NOTEBOOKS := $(wildcard notebooks/train_*.py)

.PHONY: run test browser gpu-check notebooks reference

run: .venv/installed  ## Train the demo study, build its book and print the path of the first page
	$(BIN)/synovia run demo

test: .venv/installed-test browser  ## Every check that CI runs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest --nbval --nbval-current-env

browser: .venv/installed-test  ## Get a Chromium for the reading pages' tests, unless one is on PATH
	command -v chromium || { [ "$$(id -u)" = 0 ] && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
		|| $(BIN)/playwright install --only-shell chromium

# On a machine that cannot install anything, name a Python that has the packages: GPU_PYTHON=python3
gpu-check: $(if $(GPU_PYTHON),,.venv/installed-test)  ## Both training notebooks on CUDA, at the papers' sizes
	PYTHONPATH="$(CURDIR)/src:$$PYTHONPATH" $(or $(GPU_PYTHON),$(BIN)/python) -m pytest -m gpu -s tests/test_gpu.py

notebooks: .venv/installed-test  ## Pair the notebooks again, and store the numbers that 'make test' expects
	$(BIN)/jupytext --sync $(NOTEBOOKS)
	PATH="$(CURDIR)/$(BIN):$$PATH" CUDA_VISIBLE_DEVICES= $(BIN)/jupyter nbconvert --to notebook --execute --inplace \
		--ExecutePreprocessor.record_timing=False $(NOTEBOOKS:.py=.ipynb)

reference: .venv/installed  ## Train the reference study, and copy what the book reads to data/reference
	$(BIN)/synovia run data/studies/reference.yml
	rm -rf data/reference && mkdir data/reference
	tar -C runs/reference -c --exclude=cache --exclude=phantoms --exclude=book --exclude=splits.csv \
		--exclude=dense --exclude=review \
		--exclude=reader-key.json --exclude='*.safetensors' --exclude='*.ipynb' . | tar -C data/reference -x

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@
