PYTHON ?= python3
BIN := .venv/bin
# The public data: see models/README.md.
DATA ?= ../shared/data
UNPACK ?= $(DATA)/../tools/unpack.py
RAW ?= $(DATA)/raws/sony_a7r3_concert.ARW
WORK ?= build
SETS := $(WORK)/sets
STEPS ?= 32000
BATCH ?= 256
RUN := $(BIN)/python
ON_PATH := PYTHONPATH=$(CURDIR):$(PYTHONPATH) $(PYTHON)
# glibc would otherwise return and refetch the same memory at every training step.
TRAIN := MALLOC_TRIM_THRESHOLD_=2000000000 MALLOC_MMAP_THRESHOLD_=1000000000 $(RUN) -m nightcc_cli
SOURCES := --labeled $(SETS)/daytime --labeled $(SETS)/day-panoramas --spectra $(SETS)/spectra --cache $(WORK)/previews

.PHONY: install demo test lint graphs bench bench-gpu model model-gpu ablation

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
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
	$(RUN) $(UNPACK) $(SETS) daytime night-views
	$(RUN) models/prepare.py $(DATA) $(SETS)
	touch $@

$(WORK)/start.safetensors:
	$(RUN) models/start.py $@

$(WORK)/supervised.safetensors: $(SETS)/ready $(WORK)/start.safetensors
	$(TRAIN) train $(SOURCES) --init $(WORK)/start.safetensors \
		--steps $(STEPS) --batch-size $(BATCH) --learning-rate 1.5e-3 --resume -o $@

$(WORK)/nightcc.safetensors: $(WORK)/supervised.safetensors
	$(TRAIN) adapt $(SOURCES) --unlabeled $(SETS)/night-views --unlabeled $(SETS)/night-panoramas --model $< \
		--steps 100 --batch-size 128 --learning-rate 2e-5 --resume -o $@

model: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[model]"
	$(MAKE) $(WORK)/nightcc.safetensors

# Uses the Python on PATH, as bench-gpu does.
model-gpu:
	$(PYTHON) -c "import torch; print(torch.cuda.get_device_name())"
	$(MAKE) $(WORK)/nightcc.safetensors RUN="$(ON_PATH)"

ablation: install $(SETS)/ready
	$(RUN) $(UNPACK) $(SETS) streets streets-unlabeled
	$(RUN) benchmarks/ablation.py $(SETS) $(WORK)
