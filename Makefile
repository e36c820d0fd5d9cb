# Every target sets up .venv for itself. It needs Python 3.11 or newer: choose one with `make PYTHON=python3.13 ...`.
PYTHON ?= $(firstword $(foreach python,python3 python3.13 python3.12 python3.11 python3.14,\
	$(shell $(python) -c 'import sys; sys.version_info >= (3, 11) and print("$(python)")' 2>/dev/null)))
VENV ?= .venv
BIN := $(VENV)/bin
# Tests that use a control plane mostly wait, so they take more workers than there are cores. 0 runs pytest alone.
WORKERS ?= 4
# Two things save the tests CPU. Their many processes find the source compiled, even under PYTHONDONTWRITEBYTECODE.
# And each of the many Go programs runs on one thread, so that none spins while it waits for a core.
PYTEST = $(BIN)/python -m compileall -q webhook && GOMAXPROCS=1 GOGC=400 $(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' webhook/__init__.py)
DIST ?= dist
IMAGE ?= fieldkeeper
ENGINE ?= $(firstword $(foreach engine,docker podman buildah,$(shell command -v $(engine))))
OLDEST_KUBERNETES = $(shell $(BIN)/python -c 'from webhook.sandbox import OLDEST_KUBERNETES as v; print(v)')

.PHONY: help demo test-fast test test-alerts test-all test-node lint bench dist image
.NOTPARALLEL:

help:
	@echo 'make demo         show the race and its cure on a throw-away control plane'
	@echo 'make test-fast    run the tests that need no control plane'
	@echo 'make test         run the tests, on a real API server'
	@echo 'make test-alerts  test the alert rules with promtool'
	@echo 'make test-all     all tests, also on the oldest supported Kubernetes'
	@echo 'make test-node    test the chart and the image under a real kubelet; needs root'
	@echo 'make lint         ruff, mypy and the import layers'
	@echo 'make bench        measure Fieldkeeper beside OPA'
	@echo 'make dist         build the wheel and the packaged chart, in dist/'
	@echo 'make image        build the image, as IMAGE:$(VERSION)'
	@echo 'Pass options with ARGS, as in: make demo ARGS=--keep'

demo: $(VENV)/.has-demo
	@$(BIN)/fieldkeeper demo $(ARGS)

test-fast: WORKERS = 2
test-fast: $(VENV)/.has-dev
	$(PYTEST) -m 'not sandbox and not extended' $(ARGS)

test: $(VENV)/.has-dev
	$(PYTEST) -m 'not extended' $(ARGS)

test-alerts: $(VENV)/.has-dev | $(BIN)/promtool
	$(BIN)/pytest tests/charts/test_alerts.py $(ARGS)

test-all: test $(VENV)/.has-browser | $(BIN)/promtool
	$(PYTEST) -m extended $(ARGS)
	export KUBEBUILDER_ASSETS= FIELDKEEPER_KUBERNETES=$(OLDEST_KUBERNETES); $(PYTEST) -m 'sandbox and not extended' $(ARGS)

test-node: $(VENV)/.has-dev
	tests/node/run.sh $(VENV) $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy webhook benchmarks tools
	$(BIN)/lint-imports

bench: $(VENV)/.has-bench
	@$(BIN)/python -m benchmarks $(ARGS)

# setuptools would put whatever an earlier run left in build/ into the wheel.
dist: $(VENV)/.has-dist
	rm -rf build
	$(BIN)/python -m build --wheel --outdir '$(DIST)'
	helm=$$($(BIN)/python -m webhook.sandbox helm) && "$$helm" package charts/fieldkeeper --destination '$(DIST)'

image:
	@test -n '$(ENGINE)' || { echo 'The image needs docker, podman or buildah: install one, or set ENGINE.' >&2; exit 1; }
	$(ENGINE) build --tag '$(IMAGE):$(VERSION)' $(ARGS) .

$(BIN)/promtool: | $(BIN)/pip
	.ci/install-promtool $@

$(BIN)/pip:
	@test -n '$(PYTHON)' || { echo 'Fieldkeeper needs Python 3.11 or newer: install it, or set PYTHON.' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

# An existing environment is only added to. The tests and mypy cover the benchmark, so `dev` takes its extra too.
$(VENV)/.has-demo: EXTRAS := demo
$(VENV)/.has-bench: EXTRAS := demo,bench
$(VENV)/.has-dist: EXTRAS := demo,dist
$(VENV)/.has-dev: EXTRAS := demo,bench,dev
$(VENV)/.has-browser: EXTRAS := browser
$(VENV)/.has-demo $(VENV)/.has-bench $(VENV)/.has-dist $(VENV)/.has-dev $(VENV)/.has-browser: pyproject.toml constraints.txt | $(BIN)/pip
	@echo 'Installing Fieldkeeper with [$(EXTRAS)] into $(VENV)'
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$(EXTRAS)]'
	@touch $@
