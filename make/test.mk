# The tests. TESTS='core/test_box promises/%' picks some.

.PHONY: test numpy matplotlib yaml

# In the minimal build, those that need neither the command line nor data sets on the disk.
TESTS ?= $(if $(MINIMAL),core/% layers/% voxelnet/detect/test_detector voxelnet/detect/test_tracker promises/test_library_run promises/test_halves examples/test_detect,%)
tests_in = $(filter $(TESTS:%=$(BUILD)/tests/%),$(patsubst %$(1),$(BUILD)/%,$(call sources,tests,test_*$(1))))
C_TESTS := $(filter-out $(if $(MPI),,%/test_mpirun),$(call tests_in,.c))
PYTHON_TESTS := $(call tests_in,.py)

# Python cannot load a library that was built for a sanitizer.
ifneq ($(filter -fsanitize=%,$(CFLAGS)),)
PYTHON_TESTS := $(filter-out %/test_view $(BUILD)/tests/python/test_ros_% $(BUILD)/tests/python/test_torch%,$(PYTHON_TESTS))
PYTHON_TESTS := $(filter-out %/test_package %/test_datasets %/test_drawing %/test_host %/test_bad_arguments,$(PYTHON_TESTS))
endif

WRAPPED = malloc calloc realloc aligned_alloc strdup free write fsync rename pthread_create

$(BUILD)/libsupport.a: $(call objects,$(filter-out $(if $(MINIMAL),%/archives.c %/pictures.c),$(call sources,tests/support,*.c)))

# Their vectors are wider than the baseline's, which is slow to optimise and draws notes on calling conventions.
$(call objects,$(wildcard tests/support/wide_*.c)): private COMPILE += -O1 -Wno-psabi

$(C_TESTS): $(BUILD)/%: $(BUILD)/objects/%.o $(BUILD)/libsupport.a $(BUILD)/libinternal.a
	$(call step,LINK,$@) $(LINK) $(WRAPPED:%=-Wl,--wrap=%) -Wl,--start-group $^ -Wl,--end-group \
	    $(call libraries_of,$(PACKAGES) cmocka) -o $@

$(filter $(BUILD)/tests/tools/%,$(C_TESTS)): $(BUILD)/libtools.a | $(PROGRAM)
$(filter $(BUILD)/tests/promises/% $(BUILD)/tests/voxelnet/%,$(C_TESTS)): | $(PROGRAM)
$(filter $(BUILD)/tests/examples/%,$(C_TESTS)): | $(EXAMPLES)

numpy matplotlib yaml: packages
	@scripts/packages $(if $(call asked_for,test),install,check) $@ || echo 'So the tests that need $@ are skipped.' >&2

# Each waits for the one before, since only one apt-get can run at a time.
matplotlib: numpy
yaml: matplotlib
$(BUILD)/tests/python/test_drawing: private ALSO = matplotlib
$(BUILD)/tests/python/test_drawing: | matplotlib
$(BUILD)/tests/python/test_convert_networks: private ALSO = yaml
$(BUILD)/tests/python/test_convert_networks: | yaml

# These need what only pip has, and scripts/check-ros installs it. Without that they are skipped.
$(BUILD)/tests/python/test_ros_bags: private ALSO = rosbags,mcap
$(BUILD)/tests/python/test_ros_node: private ALSO = rosbags,rclpy
$(BUILD)/tests/python/test_view: private ALSO = rosbags,mcap,rerun

# Likewise with scripts/check-torch.
$(BUILD)/tests/python/test_torch: private ALSO = torch
$(BUILD)/tests/python/test_torch_spconv: private ALSO = torch,spconv

# A Python test is started by a script, so that it is a program like the others.
$(PYTHON_TESTS): $(BUILD)/%: %.py make/test.mk | $(PROGRAM) $(BUILD)/libvoxelnet.a $(BUILD)/libvoxelnet.so numpy
	$(call step,SCRIPT,$@) printf '%s\n' '#!/bin/sh' 'export ALSO=$(ALSO)' \
	    'scripts/numpy-python -c "" || exec echo "$(@F) ... skipped: no Python has NumPy$(ALSO:%= and %)"' \
	    'export VOXELNET=$(PROGRAM) VOXELNET_LIBRARY=$(BUILD)/libvoxelnet.so PYTHONPATH=python' \
	    'exec scripts/numpy-python -B $< --verbose --buffer' >$@ && chmod +x $@

test: all $(C_TESTS) $(PYTHON_TESTS)
	@scripts/run-tests $(C_TESTS) $(PYTHON_TESTS)
