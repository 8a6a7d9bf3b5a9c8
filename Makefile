PYTHON ?= python3
BIN := .venv/bin
# The public data: see models/README.md.
DATA ?= ../shared/data
UNPACK ?= $(DATA)/../tools/unpack.py
RAW ?= $(DATA)/raws/sony_a7r3_concert.ARW
WORK ?= build
SETS := $(WORK)/sets
STEPS ?= 32000
BATCH ?= 32
# glibc would otherwise return and refetch the same memory at every training step.
TRAIN := MALLOC_TRIM_THRESHOLD_=2000000000 MALLOC_MMAP_THRESHOLD_=1000000000 $(BIN)/nightcc
SOURCES := --labeled $(SETS)/daytime --labeled $(SETS)/day-panoramas --spectra $(SETS)/spectra --cache $(WORK)/previews

.PHONY: install demo test lint bench bench-gpu model model-gpu ablation

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/nightcc correct examples/raws -o out/demo --exposure auto --report

test: install
	$(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/speed.py $(RAW) $(CASES)

# Uses the Python on PATH, whose torch must be a CUDA build.
bench-gpu:
	$(PYTHON) -c "import torch; print(torch.cuda.get_device_name())"
	PYTHONPATH=$(CURDIR) $(PYTHON) -m pytest -q -m cuda
	PYTHONPATH=$(CURDIR) $(PYTHON) benchmarks/network.py
	PYTHONPATH=$(CURDIR) $(PYTHON) benchmarks/speed.py $(RAW) folder

$(SETS)/ready: | install
	$(BIN)/python $(UNPACK) $(SETS)
	$(BIN)/python models/prepare.py $(DATA) $(SETS)
	touch $@

$(WORK)/supervised.safetensors: $(SETS)/ready
	$(TRAIN) train $(SOURCES) --steps $(STEPS) --batch-size $(BATCH) --resume -o $@

$(WORK)/nightcc.safetensors: $(WORK)/supervised.safetensors
	$(TRAIN) adapt $(SOURCES) --unlabeled $(SETS)/night-views --unlabeled $(SETS)/night-panoramas --model $< \
		--steps 300 --learning-rate 4e-5 --resume -o $@

model: $(WORK)/nightcc.safetensors

model-gpu:
	$(MAKE) model STEPS=40000 BATCH=128

ablation: $(SETS)/ready
	$(BIN)/python benchmarks/ablation.py $(SETS) $(WORK)
