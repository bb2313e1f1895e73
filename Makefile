# Needs a JDK (17 or 21), Rust and Python. Everything else is fetched on first use.
#
#   SCALA=2.13     build one jar only
#   SPARK=3.5.10   use this PySpark, in a virtualenv of its own, instead of the newest
#   ARGS=...       arguments for pytest or the benchmark

SCALA ?= 2.12 2.13
SPARK ?=
PYTHON ?= python3

VENV := .venv$(if $(SPARK),-$(SPARK))
BIN := $(CURDIR)/$(VENV)/bin
INSTALLED := $(VENV)/installed
# Spark's workers must run the virtualenv's Python, and Spark must be the virtualenv's too.
IN_VENV := env -u SPARK_HOME PATH="$(BIN):$$PATH" PYSPARK_PYTHON="$(BIN)/python"
UV := $(shell command -v uv)
GRADLEW := scripts/gradle --console=plain
TESTED_SCALA := $(if $(filter 3.%,$(SPARK)),2.12,$(lastword $(SCALA)))

.PHONY: build venv demo test test-rust test-jvm test-python lint format bench wheel clean
.NOTPARALLEL:

build:
	$(GRADLEW) $(SCALA:%=:firesteel_%:copyToPython)

venv: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x "$(BIN)/python" || $(if $(UV),uv venv --python $(PYTHON),$(PYTHON) -m venv) $(VENV)
	$(if $(UV),uv pip install --python "$(BIN)/python","$(BIN)/python" -m pip install) \
		-e '.[dev]' $(if $(SPARK),pyspark==$(SPARK))
	touch $@

demo: build venv
	$(IN_VENV) python examples/flights.py

test: test-rust test-jvm test-python

test-rust:
	cargo test --workspace

test-jvm:
	$(GRADLEW) :firesteel_$(TESTED_SCALA):test

test-python: build venv
	$(IN_VENV) python -m pytest $(ARGS)

lint: venv
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(GRADLEW) spotlessCheck
	$(IN_VENV) ruff check
	$(IN_VENV) ruff format --check
	$(IN_VENV) mypy

format: venv
	cargo fmt --all
	$(GRADLEW) spotlessApply
	$(IN_VENV) ruff check --fix-only
	$(IN_VENV) ruff format

bench: build venv
	$(IN_VENV) python -m bench $(ARGS)

wheel:
	$(if $(UV),uv build --wheel --out-dir dist,$(PYTHON) -m pip wheel --no-deps --wheel-dir dist .)

clean:
	cargo clean
	rm -rf build dist .gradle .venv .venv-* python/firesteel/_lib .mypy_cache .pytest_cache .ruff_cache
