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
# Two processes, each with a Spark session that its test files share.
TWO_AT_ONCE := --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 15
ALL_SPARKS := 3.5.10 4.0.5 4.1.4 4.2.0 4.3.0
# PySpark 3.5 needs NumPy 1, which newer releases of these have dropped.
FOR_SPARK_3 := 'pyarrow<22' 'pandas<3' setuptools

.PHONY: build venv smoke-venv demo test test-rust test-jvm test-python test-connect test-cluster test-smoke test-all fuzz \
	lint format bench wheel wheel-portable clean
.NOTPARALLEL:

build:
	$(GRADLEW) $(SCALA:%=:firesteel_%:copyToPython)

venv: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x "$(BIN)/python" || $(if $(UV),uv venv --python $(PYTHON),$(PYTHON) -m venv) $(VENV)
	$(if $(UV),uv pip install --python "$(BIN)/python","$(BIN)/python" -m pip install) \
		-e '.[dev]' $(if $(SPARK),pyspark==$(SPARK)) $(if $(filter 3.%,$(SPARK)),$(FOR_SPARK_3))
	touch $@

demo: build venv
	$(IN_VENV) python examples/flights.py

test: test-rust test-jvm test-python

test-rust:
	cargo test --release --workspace

test-jvm:
	$(GRADLEW) :firesteel_$(TESTED_SCALA):test

test-python: build venv
	scripts/install-postgres
	$(IN_VENV) python -m pytest $(TWO_AT_ONCE) $(ARGS)

test-connect: build venv
	scripts/install-postgres
	$(IN_VENV) python -m pytest --connect $(ARGS)

test-cluster: build venv
	$(IN_VENV) python -m pytest tests/cluster $(ARGS)

smoke-venv:
	$(MAKE) venv SPARK=$(firstword $(ALL_SPARKS))

test-smoke:
	$(MAKE) test-python SPARK=$(firstword $(ALL_SPARKS)) TWO_AT_ONCE= ARGS=tests/test_formats.py

test-all: test test-connect test-cluster
	set -e; for spark in $(ALL_SPARKS); do $(MAKE) test-jvm test-python SPARK=$$spark; done

# Needs cargo-fuzz. The core has no `unsafe`, so it runs without a sanitizer, and on stable Rust.
fuzz:
	set -e; for target in path bridge; do \
		cargo fuzz run --fuzz-dir native/fuzz --sanitizer none $$target -- -max_total_time=120 $(ARGS); done

lint: venv
	cargo fmt --all --check
	cargo fmt --manifest-path native/fuzz/Cargo.toml --check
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
	scripts/install-postgres
	$(IN_VENV) python -m bench $(ARGS)

wheel:
	$(if $(UV),uv build --wheel --out-dir dist,$(PYTHON) -m pip wheel --no-deps --wheel-dir dist .)

# For Linux on x86-64 and AArch64, with glibc 2.17 or later. Zig links them.
wheel-portable: venv
	rustup target add x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
	$(IN_VENV) python -m pip install auditwheel cargo-zigbuild
	set -e; for arch in aarch64 x86_64; do \
		$(IN_VENV) FIRESTEEL_PORTABLE=$$arch python -m pip wheel --no-deps --no-build-isolation --wheel-dir dist .; \
		$(IN_VENV) auditwheel show dist/*manylinux*$$arch.whl; done

clean:
	cargo clean
	rm -rf build dist .gradle .venv .venv-* python/firesteel/_lib .mypy_cache .pytest_cache .ruff_cache
