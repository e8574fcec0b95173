# `make` builds build/voxelnet. docs/development.md describes the other targets.

BUILD ?= build
CFLAGS ?= -O3 -g
PACKAGES = openblas jansson libarchive liblzf popt cairo

# The model that is built into the command line. NO_MODEL=1 leaves it out.
SHIPPED_MODEL := $(if $(NO_MODEL),,$(wildcard models/lite.safetensors))

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2 -Wstrict-prototypes
# No contraction into fused multiply-adds: cells and losses must not depend on the compiler's mood.
LANGUAGE = -std=c11 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_FILE_OFFSET_BITS=64 -fopenmp -pthread \
           -ffp-contract=off -fno-math-errno -fno-trapping-math
# Only recipes expand these, so pkg-config is asked after the packages are installed.
INCLUDES = -I. -Iinclude $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LIBRARIES = -fopenmp -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(INCLUDES) $(SHIPPED_MODEL:%=-DVN_SHIPPED_MODEL=%) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
asked_for = $(filter $(1),$(MAKECMDGOALS))
# Starts a recipe's line: makes the target's folder, and shows a short name for the command unless V=1.
step = $(if $(V),,@printf '%-6s %s\n' $(1) $(2) && )mkdir -p $(@D) &&

LIBRARY_FOLDERS = core layers voxelnet datasets api
C_FILES := $(call sources,include $(LIBRARY_FOLDERS) tools tests examples,*.[ch])
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(call sources,tests,test_*.c))
PYTHON_TESTS := $(patsubst %.py,$(BUILD)/%,$(call sources,tests,test_*.py))

ifeq ($(MAKELEVEL)$(call asked_for,clean),0)
MAKEFLAGS += --jobs=$(shell nproc) --no-print-directory $(if $(call asked_for,lint),--keep-going)
endif

.PHONY: all objects packages numpy test lint fuzz clean
.DELETE_ON_ERROR:

# ---- Building

all: $(BUILD)/voxelnet $(EXAMPLES)

objects: $(call objects,$(filter %.c,$(C_FILES)))

packages:
	@CC='$(firstword $(CC))' scripts/packages $(if $(call asked_for,test demo),install,check) \
	    cc pkg-config $(PACKAGES) $(if $(call asked_for,test lint objects),cmocka)

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: packages
	@mkdir -p $(@D) && flags='$(subst ','\'',$(COMPILE) $(LDFLAGS) $(LIBRARIES))' && \
	    { echo "$$flags" | cmp -s - $@ || echo "$$flags" >$@; }

$(BUILD)/objects/%.o: %.c $(BUILD)/flags
	$(call step,CC,$<) $(COMPILE) -MMD -MP -c $< -o $@

$(call objects,voxelnet/presets.c): $(wildcard voxelnet/presets/*.json)
$(call objects,tools/shipped.c): $(SHIPPED_MODEL)

$(BUILD)/libvoxelnet.a: $(call objects,$(call sources,$(LIBRARY_FOLDERS),*.c))
$(BUILD)/libtools.a: $(call objects,$(filter-out tools/main.c,$(wildcard tools/*.c tools/pictures/*.c)))
$(BUILD)/libsupport.a: $(call objects,$(call sources,tests/support,*.c))
$(BUILD)/%.a:
	$(call step,AR,$@) $(RM) $@ && $(AR) qcs $@ $^

$(BUILD)/voxelnet: $(call objects,tools/main.c) $(BUILD)/libtools.a $(BUILD)/libvoxelnet.a
	$(call step,LINK,$@) $(LINK) $^ $(LIBRARIES) -o $@

$(EXAMPLES): $(BUILD)/%: $(BUILD)/objects/%.o $(BUILD)/libvoxelnet.a
	$(call step,LINK,$@) $(LINK) $^ $(LIBRARIES) -o $@

clean:
	$(RM) -r $(BUILD)

-include $(call sources,$(BUILD)/objects $(BUILD)/lint,*.d)

# ---- Tests

WRAPPED = malloc calloc realloc aligned_alloc strdup free write fsync rename

$(TESTS): $(BUILD)/%: $(BUILD)/objects/%.o $(BUILD)/libsupport.a $(BUILD)/libvoxelnet.a
	$(call step,LINK,$@) $(LINK) $(WRAPPED:%=-Wl,--wrap=%) -Wl,--start-group $^ -Wl,--end-group \
	    $(LIBRARIES) -lcmocka -o $@

$(filter $(BUILD)/tests/tools/%,$(TESTS)): $(BUILD)/libtools.a | $(BUILD)/voxelnet

$(filter $(BUILD)/tests/examples/%,$(TESTS)): | $(EXAMPLES)

numpy: packages
	@scripts/packages $(if $(call asked_for,test),install,check) numpy || echo 'So the Python tests are skipped.' >&2

# A Python test is started by a script, so that it is a program like the others.
$(PYTHON_TESTS): $(BUILD)/%: %.py Makefile | $(BUILD)/voxelnet numpy
	$(call step,SCRIPT,$@) printf '%s\n' '#!/bin/sh' \
	    'scripts/numpy-python -c "" || exec echo "$(@F) ... skipped: no Python has NumPy"' \
	    'VOXELNET=$(BUILD)/voxelnet PYTHONPATH=python exec scripts/numpy-python -B $< --verbose --buffer' >$@ && chmod +x $@

test: all $(TESTS) $(PYTHON_TESTS)
	@scripts/run-tests $(TESTS) $(PYTHON_TESTS)

# ---- Lint: a file under $(BUILD)/lint records each check that has passed

PYTHON_FILES := $(call sources,tools tests python examples,*.py)
VENV = $(BUILD)/venv

lint: $(C_FILES:%=$(BUILD)/lint/%.format) $(patsubst %,$(BUILD)/lint/%.tidy,$(filter %.c,$(C_FILES))) \
      $(if $(PYTHON_FILES),$(BUILD)/lint/python)

$(BUILD)/lint/%.format: % .clang-format
	@mkdir -p $(@D) && clang-format --dry-run --Werror $< && touch $@

$(BUILD)/lint/%.tidy: % .clang-tidy | packages
	$(call step,TIDY,$<) $(COMPILE) -MM -MP -MT $@ -MF $@.d $< && \
	    clang-tidy --quiet $< -- $(LANGUAGE) $(INCLUDES) -fno-caret-diagnostics && touch $@

$(BUILD)/lint/python: $(PYTHON_FILES) ruff.toml $(VENV)/installed
	$(call step,RUFF,'$(PYTHON_FILES)') $(VENV)/bin/ruff check --quiet --no-cache $(PYTHON_FILES) && \
	    $(VENV)/bin/ruff format --quiet --no-cache --diff $(PYTHON_FILES)
	$(call step,MYPY,'$(filter-out tests/%,$(PYTHON_FILES))') $(VENV)/bin/mypy --strict --ignore-missing-imports --allow-subclassing-any \
	    --no-error-summary --cache-dir $(BUILD)/mypy $(filter-out tests/%,$(PYTHON_FILES)) && touch $@

$(VENV)/installed:
	$(call step,PIP,'ruff mypy') python3 -m venv $(VENV) && \
	    $(VENV)/bin/pip install --quiet --disable-pip-version-check ruff mypy && touch $@

# ---- Fuzzing: a second make builds the library again under $(BUILD)/fuzz, instrumented

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
# Instrumented loops cannot be vectorised, which clang would report for each `omp simd`.
FUZZ_CFLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -Wno-pass-failed

fuzz:
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' packages $(FUZZERS:%=run-fuzzer-%)

$(FUZZERS:%=$(BUILD)/fuzz_%): $(BUILD)/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(BUILD)/libvoxelnet.a
	$(call step,LINK,$@) $(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@

run-fuzzer-%: $(BUILD)/fuzz_%
	$(call step,FUZZ,'$* for $(FUZZ_SECONDS) s') mkdir -p $<.corpus && \
	    $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$<. $<.corpus $(wildcard tests/fuzz/seeds/$*) \
	    >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }

include make/demo.mk
