# `make help` lists the targets. Each installs the system packages that it lacks.

PREFIX ?= $(shell pkg-config --variable=prefix gstreamer-1.0)
PLUGINDIR ?= $(shell pkg-config --define-variable=prefix="$(PREFIX)" --variable=pluginsdir gstreamer-1.0)
VENV ?= $(CURDIR)/target/venv

PLUGIN := target/release/libgstarsynth.so
WITH_TORCH := PATH="$(VENV)/bin:$$PATH" LIBTORCH_USE_PYTORCH=1 CARGO_TARGET_DIR=target/torch
SCRIPTS = $(shell grep -rlE '^\#(!/usr/bin/env bash| shellcheck)' .ci benches pipelines tools)
# The tests that check other programs more than the plugin's arithmetic.
SKIP_PROGRAMS := --skip scripts:: --skip docs:: --skip resources::

.PHONY: all models help demo test test-files test-simd test-debug test-newest soak bench install uninstall deb torch test-torch test-aarch64 lint python

all: $(PLUGIN) ## Build the plugin into target/release, and fetch the face models if that is possible
	@tools/fetch-face-models || echo 'Warning: smilepreview has no face models. Run "make models" when PyPI can be reached.' >&2

models: ## Fetch MediaPipe's face models into models/
	tools/fetch-face-models

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 14

$(PLUGIN): Cargo.toml Cargo.lock build.rs $(shell find src -type f) $(wildcard models/*.safetensors) models/face.sha256
	tools/setup build
	cargo build --release --locked
	touch $@

demo: $(PLUGIN) models ## Write before-and-after videos and pictures into target/demo (VIDEO=FILE adds a smile of your own)
	tools/setup run
	tools/demo target/demo

test: test-files models ## Run the tests
	tools/setup build run
	cargo test --release --locked

test-files: $(PLUGIN) ## Put a table of awkward files through the scripts
	tools/setup run
	python3 -m unittest discover --start-directory tests/files

test-simd: models ## Run the kernels and the pixel tests on each lesser instruction set
	tools/setup build run
	for set in avx2 baseline; do ARSYNTH_SIMD=$$set cargo test --release --locked --lib --test pipelines -- $(SKIP_PROGRAMS) --skip stress:: || exit; done

test-debug: models ## Run the tests with debug assertions and overflow checks
	tools/setup build run
	cargo test --profile checked --locked --lib --test pipelines -- $(SKIP_PROGRAMS) --skip stress::

test-newest: $(PLUGIN) models ## Run the pipeline and file tests on the newest GStreamer and FFmpeg in conda-forge (needs micromamba)
	tools/setup build run
	tools/test-newest --skip scripts::

soak: models ## Run the long stress tests, which also watch the memory
	tools/setup build run
	ARSYNTH_SOAK=1 cargo test --release --locked --test pipelines stress -- --test-threads=1 --nocapture

bench: $(PLUGIN) models ## Time every path (ARGS=--help lists the options)
	tools/setup run
	cargo bench --locked --bench speed -- $(ARGS)

install: all ## Install under PREFIX (that of GStreamer) and DESTDIR
	install -Ds -m 644 $(PLUGIN) "$(DESTDIR)$(PLUGINDIR)/libgstarsynth.so"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/gst-plugin-arsynth" models/vgg-4.safetensors $$(ls models/*.tflite 2>/dev/null)
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/gst-plugin-arsynth" COPYING models/LICENSE-*

uninstall: ## Remove what install added
	rm -f "$(DESTDIR)$(PLUGINDIR)/libgstarsynth.so"
	rm -rf "$(DESTDIR)$(PREFIX)/share/gst-plugin-arsynth" "$(DESTDIR)$(PREFIX)/share/doc/gst-plugin-arsynth"

deb: $(PLUGIN) models ## Build a Debian package into target/deb
	tools/setup deb
	tools/deb target/deb

python: ## Install PyTorch and the Python checkers into VENV
	tools/setup python
	test -x "$(VENV)/bin/pip" || python3 -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check -r tools/requirements.txt

torch: python ## Build the plugin with libtorch, and arsynth-train, into target/torch/release
	tools/setup build
	$(WITH_TORCH) cargo build --release --locked --features torch

test-torch: torch models ## Run the tests with libtorch
	tools/setup build run
	$(WITH_TORCH) cargo test --release --locked --features torch -- --skip stress::seeks_and_loops

test-aarch64: models ## Cross-build and run the tests under qemu (ARGS names some of them)
	tools/setup aarch64
	tools/test-aarch64 $(ARGS)

lint: python ## Run rustfmt, clippy, ruff, mypy and shellcheck
	tools/setup build lint
	cargo fmt --check
	cargo clippy --release --locked --all-targets -- -D warnings
	$(WITH_TORCH) cargo clippy --release --locked --all-targets --features torch -- -D warnings
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"
	shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)
