PYTHON ?= python3
BIN := .venv/bin
NOTEBOOKS := $(wildcard notebooks/train_*.py)

.PHONY: run test browser gpu-check benchmark-page slurm-check install-check notebooks reference

run: .venv/installed  ## Train the demo study, build its book and print the path of the first page
	$(BIN)/synovia run demo

test: .venv/installed-test browser  ## Every check that CI runs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --nbval --nbval-current-env

browser: .venv/installed-test  ## Get a Chromium for the reading pages' tests, unless one is on PATH
	command -v chromium || { [ "$$(id -u)" = 0 ] && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
		|| $(BIN)/playwright install --only-shell chromium

# On a machine that cannot install anything, name a Python that has the packages: GPU_PYTHON=python3
# The two time limits add up to under 10 minutes. The results are saved as they come, so a stop loses little.
GPU_RESULTS ?= data/benchmarks/gpu.json
ON_GPU = env PYTHONPATH="$(CURDIR)/src:$$PYTHONPATH" $(or $(GPU_PYTHON),$(BIN)/python)
gpu-check: $(if $(GPU_PYTHON),,.venv/installed-test)  ## The benchmark and the tests that need CUDA
	@$(ON_GPU) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("This check needs a CUDA GPU.")'
	timeout 350 $(ON_GPU) -m synovia bench --out "$(GPU_RESULTS)"; benchmark=$$?; \
		timeout 230 $(ON_GPU) -m pytest -m gpu -v tests/test_gpu.py && exit $$benchmark

benchmark-page: .venv/installed  ## Write the figures of data/benchmarks into docs/benchmarks.md
	$(BIN)/python -m synovia.bench.showing

slurm-check: .venv/installed  ## The same study locally and on a one-node Slurm; needs root, slurm-wlm and munge
	$(BIN)/python measure/slurm.py

install-check: .venv/installed  ## Wheel and git installs each run the demo
	$(BIN)/python measure/installs.py

notebooks: .venv/installed-test  ## Pair the notebooks again, and store the numbers that 'make test' expects
	$(BIN)/jupytext --sync $(NOTEBOOKS)
	PATH="$(CURDIR)/$(BIN):$$PATH" CUDA_VISIBLE_DEVICES= $(BIN)/jupyter nbconvert --to notebook --execute --inplace \
		--ExecutePreprocessor.record_timing=False $(NOTEBOOKS:.py=.ipynb)

reference: .venv/installed  ## Train the reference study, and copy what the book reads to data/reference
	$(BIN)/synovia run data/studies/reference.yml
	rm -rf data/reference && mkdir data/reference
	tar -C runs/reference -c --exclude=cache --exclude=phantoms --exclude=book --exclude=splits.csv \
		--exclude=dense --exclude=review --exclude=earlier --exclude='*.lock' \
		--exclude=reader-key.json --exclude='*.safetensors' --exclude='*.ipynb' . | tar -C data/reference -x

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@
