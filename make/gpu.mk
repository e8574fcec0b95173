# The GPU's backend. CUDA=1 and OPENCL=1 each add a driver. They change no other object but one, so they may be turned
# on and off in one BUILD.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc) nvcc)
# Code for each major generation that nvcc knows, and PTX for later ones. A Jetson runs only code for its own chip.
# It may also be a list of names, or `native`, which is this machine's card alone.
JETSONS = $(filter sm_72 sm_87 sm_110,$(shell $(NVCC) --list-gpu-code))
CUDA_ARCH ?= $(if $(wildcard /etc/nv_tegra_release),jetson,all-major)
CUDA_NAMES = $(if $(filter jetson,$(CUDA_ARCH)),$(JETSONS),$(CUDA_ARCH))
CUDA_TARGETS = $(if $(word 2,$(CUDA_NAMES)),$(foreach name,$(CUDA_NAMES),-gencode=arch=$(name:sm_%=compute_%),code=$(name)), \
                    -arch=$(CUDA_NAMES))
CUDA_LIBDIR ?= $(addprefix $(dir $(realpath $(shell command -v $(NVCC))))../,lib64 lib)

GPU_SOURCES = $(filter-out %/opencl.c,$(wildcard core/gpu/*.c))
KERNEL_SOURCES = core/gpu/calls.h $(wildcard core/gpu/kernels/*)
CUDA_OBJECT = $(BUILD)/objects/core/gpu/cuda.o
GPU_DEFINES = $(if $(CUDA),-DVN_CUDA) $(if $(OPENCL),-DVN_OPENCL)
CUDA_LIBRARIES = $(CUDA_LIBDIR:%=-L%) $(CUDA_RUNTIME)
GPU_LIBRARIES := $(if $(OPENCL),-lOpenCL) $(if $(CUDA),$(CUDA_LIBRARIES))
LIBRARY_OBJECTS += $(call objects,$(if $(CUDA)$(OPENCL),$(GPU_SOURCES)) $(if $(OPENCL),core/gpu/opencl.c)) \
                   $(if $(CUDA),$(CUDA_OBJECT))

NVCC_COMPILE = $(NVCC) $(CUDA_TARGETS) $(CUDA_FLAGS) $(NVCCFLAGS)

remember = @mkdir -p $(@D) && { echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@; }

$(BUILD)/gpu-flags: packages
	$(call remember,$(GPU_DEFINES))

$(BUILD)/cuda-flags: packages
	$(call remember,$(NVCC_COMPILE))

$(call objects,core/backends.c): $(BUILD)/gpu-flags
$(call objects,core/backends.c): private COMPILE += $(GPU_DEFINES)
$(call objects,core/gpu/opencl.c): $(KERNEL_SOURCES)

$(CUDA_OBJECT): $(BUILD)/cuda-flags

%/core/gpu/cuda.o: core/gpu/cuda.cu core/gpu/driver.h core/error.h $(KERNEL_SOURCES)
	$(call step,NVCC,$<) $(NVCC_COMPILE) -c $< -o $@

# `make gpu-check`, for CUDA unless OPENCL=1. It needs no library: it builds only what reads no files, without
# OpenBLAS, and with a stand-in for cmocka. The linker drops the functions that would call the rest.

.PHONY: gpu-check gpu-check-programs

BARE = $(BUILD)/gpu-check
BARE_DEVICE = $(if $(OPENCL),opencl,cuda)
BARE_SOURCES = $(filter-out core/json.c core/schema.c core/safetensors.c voxelnet/model/config.c, \
                   $(wildcard core/*.c core/cpu/*.c core/cpu/*/*.c layers/*.c voxelnet/model/*.c voxelnet/detect/*.c \
                              voxelnet/heads/*.c voxelnet/heads/*/*.c)) \
               $(patsubst %,voxelnet/train/%.c,forecast plan trainer) \
               $(GPU_SOURCES) $(if $(OPENCL),core/gpu/opencl.c) \
               $(patsubst %,datasets/simulator/%.c,lidar street things world) \
               $(patsubst %,tests/support/%.c,dense faults gpus learners paths streets testing twin)
BARE_PROGRAMS = $(addprefix $(BARE)/tests/,layers/test_operations gpu/test_courier gpu/test_networks gpu/timing)
ROUNDS ?= 20

$(BARE)/flags: FORCE
	@CC='$(firstword $(CC))' scripts/packages check cc $(if $(OPENCL),opencl,$(NVCC))
	$(call remember,$(CC) $(CFLAGS) $(BARE_DEVICE) $(if $(OPENCL),,$(NVCC_COMPILE)))

$(BARE)/%.o: %.c $(BARE)/flags
	$(call step,CC,$<) $(CC) $(DIALECT) $(ARITHMETIC) $(LINKAGE) -pthread -DVN_MINIMAL \
	    $(if $(OPENCL),-DVN_OPENCL,-DVN_CUDA) -I. -Iinclude -Itests/gpu/bare $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BARE)/core/gpu/opencl.o: $(KERNEL_SOURCES)
$(BARE)/core/gpu/cuda.o: $(BARE)/flags

$(BARE_PROGRAMS): %: %.o $(BARE_SOURCES:%.c=$(BARE)/%.o) $(if $(OPENCL),,$(BARE)/core/gpu/cuda.o)
	$(call step,LINK,$@) $(LINK) $(WRAPPED:%=-Wl,--wrap=%) -Wl,--gc-sections $^ \
	    $(if $(OPENCL),-lOpenCL,$(CUDA_LIBRARIES)) -pthread -lm -o $@

gpu-check-programs: $(BARE_PROGRAMS)

gpu-check: export VOXELNET_TEST_DEVICE = $(BARE_DEVICE)
gpu-check: $(BARE_PROGRAMS)
	$(BARE)/tests/layers/test_operations
	$(BARE)/tests/gpu/test_courier
	$(BARE)/tests/gpu/test_networks
	$(BARE)/tests/gpu/timing $(BARE) $(ROUNDS)
	@if $${PYTHON:-python3} -c 'import numpy, torch' 2>/dev/null; then $${PYTHON:-python3} -B tools/bench/gpu.py $(BARE) $(ROUNDS); \
	    else echo 'There is no PyTorch, so there is no comparison. PYTHON=PATH names a Python that has it.'; fi

FORCE:
-include $(call sources,$(BARE),*.d)
