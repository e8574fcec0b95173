# Lint. A file under $(BUILD)/lint records each check that has passed.

.PHONY: lint includes

PYTHON_FILES := $(call sources,tools tests python ros2 examples,*.py) setup.py
TYPED_FILES := $(filter-out tests/% ros2/%/setup.py,$(PYTHON_FILES))
VENV = $(BUILD)/venv

lint: includes $(patsubst %,$(BUILD)/lint/%.format,$(C_FILES) $(wildcard examples/*.cpp)) \
      $(patsubst %,$(BUILD)/lint/%.tidy,$(filter %.c,$(C_FILES))) \
      $(if $(PYTHON_FILES),$(BUILD)/lint/python)

includes:
	@scripts/check-includes

$(BUILD)/lint/%.format: % .clang-format
	@mkdir -p $(@D) && clang-format --dry-run --Werror $< && touch $@

$(BUILD)/lint/%.tidy: % .clang-tidy | packages
	$(call step,TIDY,$<) $(COMPILE) -MM -MP -MT $@ -MF $@.d $< && \
	    clang-tidy --quiet $< -- $(LANGUAGE) $(INCLUDES) -fno-caret-diagnostics && touch $@

$(BUILD)/lint/python: $(PYTHON_FILES) ruff.toml $(VENV)/installed
	$(call step,RUFF,'$(PYTHON_FILES)') $(VENV)/bin/ruff check --quiet --no-cache $(PYTHON_FILES) && \
	    $(VENV)/bin/ruff format --quiet --no-cache --diff $(PYTHON_FILES)
	$(call step,MYPY,'$(TYPED_FILES)') $(VENV)/bin/mypy --strict --ignore-missing-imports --allow-subclassing-any \
	    --no-error-summary --cache-dir $(BUILD)/mypy $(TYPED_FILES) && touch $@

$(VENV)/installed: make/lint.mk
	$(call step,PIP,'ruff mypy') python3 -m venv $(VENV) && \
	    $(VENV)/bin/pip install --quiet --disable-pip-version-check ruff mypy numpy matplotlib types-setuptools types-PyYAML && touch $@
