PYTHON ?= python3
BIN := .venv/bin
# The public data, as published or packed: see models/README.md.
DATA ?= ../shared/data
RAW ?= $(DATA)/raws/sony_a7r3_concert.ARW
WORK ?= build
SETS := $(WORK)/sets
TEST_SETS ?= $(SETS)
RUN := $(BIN)/python
ON_PATH := PYTHONPATH=$(CURDIR):$(PYTHONPATH) $(PYTHON)
# glibc would otherwise return and refetch the same memory at every training step.
TRAIN := MALLOC_TRIM_THRESHOLD_=2000000000 MALLOC_MMAP_THRESHOLD_=1000000000 $(RUN) -m nightcc_cli
# The daytime photos count twice.
SOURCES := --labeled $(SETS)/daytime --labeled $(SETS)/panoramas --labeled $(SETS)/daytime \
	--spectra $(SETS)/spectra --materials $(SETS)/materials --cache $(WORK)/previews
# The commit whose weights the recipe fine-tunes.
BASE := 9da6a73

.DELETE_ON_ERROR:
.PHONY: install demo test lint graphs bench bench-gpu model model-gpu ablation

install: .venv/installed

.venv/installed: .python-version pyproject.toml constraints.txt
	python$(shell cat .python-version) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/nightcc correct examples/raws -o out/demo --exposure auto --report

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

graphs: install
	$(RUN) models/export_graphs.py

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/speed.py $(RAW) $(CASES)

# Uses the Python on PATH, whose torch must be a CUDA build.
bench-gpu:
	$(PYTHON) -c "import torch; print(torch.cuda.get_device_name())"
	$(ON_PATH) -m pytest -q -m cuda
	$(ON_PATH) benchmarks/network.py
	$(ON_PATH) benchmarks/speed.py $(RAW) folder

$(SETS)/ready:
	$(RUN) models/prepare.py $(DATA) $(SETS)
	touch $@

$(WORK)/base.safetensors:
	mkdir -p $(WORK)
	git show $(BASE):models/nightcc.safetensors > $@

$(WORK)/tuned.safetensors: $(SETS)/ready $(WORK)/base.safetensors
	$(TRAIN) train $(SOURCES) --init $(WORK)/base.safetensors \
		--steps 2000 --batch-size 64 --learning-rate 2e-4 --seed 3 --validate-every 500 --resume -o $@

$(WORK)/nightcc.safetensors: $(WORK)/tuned.safetensors
	$(RUN) models/calibrate.py $< $(SETS) $@

model: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[model]"
	$(MAKE) $(WORK)/nightcc.safetensors

# Uses the Python on PATH, as bench-gpu does.
model-gpu:
	$(PYTHON) -c "import torch; print(torch.cuda.get_device_name())"
	$(MAKE) $(WORK)/nightcc.safetensors RUN="$(ON_PATH)"

ablation: install
	$(RUN) benchmarks/ablation.py $(TEST_SETS) $(WORK)
