# `make` builds build/voxelnet, the libraries and the examples. docs/development.md describes the other targets.

BUILD ?= build$(if $(MINIMAL),/minimal)
CFLAGS ?= -O3 -g

include make/library.mk

# MINIMAL=1 builds the libraries alone, with nothing but Jansson.
ifdef MINIMAL
LIBRARY_PACKAGES = jansson
PACKAGES = $(LIBRARY_PACKAGES)
VARIANT = -DVN_MINIMAL
else
LIBRARY_PACKAGES = jansson openblas libarchive liblzf expat
PACKAGES = $(LIBRARY_PACKAGES) popt cairo
VARIANT = -DVN_COMPRESSION -DVN_XML
PROGRAM = $(BUILD)/voxelnet
endif

# The model that is built into the command line. NO_MODEL=1 leaves it out.
SHIPPED_MODEL := $(if $(NO_MODEL),,$(wildcard models/lite.safetensors))

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2 -Wstrict-prototypes
LANGUAGE = $(DIALECT) $(ARITHMETIC) -pthread $(VARIANT)
# Only recipes expand these, so pkg-config is asked after the packages are installed.
INCLUDES = -I. -Iinclude $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
libraries_of = -pthread -Wl,--gc-sections,--as-needed $(shell pkg-config --libs $(1)) $(GPU_LIBRARIES) -ldl -lm
LIBRARIES = $(call libraries_of,$(PACKAGES))
COMPILE = $(CC) $(LANGUAGE) $(LINKAGE) $(WARNINGS) $(INCLUDES) $(SHIPPED_MODEL:%=-DVN_SHIPPED_MODEL=%) \
          $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS)
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
asked_for = $(filter $(1),$(MAKECMDGOALS))
# Starts a recipe's line: makes the target's folder, and shows a short name for the command unless V=1.
step = $(if $(V),,@printf '%-6s %s\n' $(1) $(2) && )mkdir -p $(@D) &&

VERSION := $(shell sed -n 's/.*define VN_VERSION "\(.*\)"/\1/p' include/voxelnet/version.h)
SONAME = libvoxelnet.so.0
SOURCE_FOLDERS = core layers voxelnet datasets
C_FILES := $(filter-out $(if $(MPI),,tools/training/mpi.c),$(call sources,include $(SOURCE_FOLDERS) tools tests examples,*.[ch]))
LIBRARY_OBJECTS := $(call objects,$(sort $(wildcard $(LIBRARY_SOURCES))))
BUSY_SOURCES = core/cpu/% core/sites.c core/ground.c layers/sites.c voxelnet/detect/voxeliser.c voxelnet/detect/decoder.c
EXAMPLES := $(BUILD)/examples/detect $(if $(MINIMAL),,$(BUILD)/examples/volume_unet $(BUILD)/examples/sparse_unet)

ifeq ($(MAKELEVEL)$(call asked_for,clean),0)
MAKEFLAGS += --jobs=$(shell nproc) --no-print-directory $(if $(call asked_for,lint),--keep-going)
endif

.PHONY: all objects packages clean
.DELETE_ON_ERROR:

all: $(PROGRAM) $(BUILD)/libvoxelnet.a $(BUILD)/libvoxelnet.so $(EXAMPLES)

include make/gpu.mk

objects: $(call objects,$(filter %.c,$(C_FILES)))

packages:
	@CC='$(firstword $(CC))' scripts/packages $(if $(call asked_for,test demo),install,check) \
	    cc pkg-config $(PACKAGES) $(if $(call asked_for,test lint objects),cmocka) \
	    $(if $(OPENCL)$(call asked_for,lint objects),opencl) $(if $(CUDA),$(NVCC))

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: packages
	@mkdir -p $(@D) && flags='$(subst ','\'',$(COMPILE) $(LDFLAGS) $(filter-out $(GPU_LIBRARIES),$(LIBRARIES)))' && \
	    { echo "$$flags" | cmp -s - $@ || echo "$$flags" >$@; }

$(BUILD)/objects/%.o: %.c $(BUILD)/flags
	$(call step,CC,$<) $(COMPILE) -MMD -MP -c $< -o $@

# A robot's program is optimised for size, but where a scan's time goes.
ifneq ($(and $(MINIMAL),$(filter -O3,$(CFLAGS))),)
$(LIBRARY_OBJECTS): private COMPILE += $(if $(filter $(BUSY_SOURCES),$<),-O2 -ftree-vectorize,-Os)
endif

$(call objects,voxelnet/model/presets.c): $(wildcard voxelnet/model/presets/*.json)
$(call objects,tools/shipped.c): $(SHIPPED_MODEL)

# An archive cannot hide a name that its members share, so the public one has a single member: all that the
# public names reach. Static functions of one name keep sections of their own, so that a program can drop each.
$(BUILD)/objects/libvoxelnet.o: $(LIBRARY_OBJECTS)
	$(call step,MERGE,$@) $(CC) -r -nostdlib -Wl,--gc-sections,--gc-keep-exported,--unique $^ -o $@ && \
	    $(OBJCOPY) --localize-hidden $@

$(BUILD)/libvoxelnet.a: $(BUILD)/objects/libvoxelnet.o
$(BUILD)/libinternal.a: $(LIBRARY_OBJECTS)
$(BUILD)/libtools.a: $(call objects,$(filter-out tools/main.c tools/training/mpi.c,$(call sources,tools,*.c)))
$(BUILD)/%.a:
	$(call step,AR,$@) $(RM) $@ && $(AR) qcs $@ $^

$(BUILD)/libvoxelnet.so: $(LIBRARY_OBJECTS)
	$(call step,LINK,$@) $(LINK) $(SHARED) -Wl,-soname,$(SONAME) $^ $(call libraries_of,$(LIBRARY_PACKAGES)) -o $@ && \
	    ln -sf $(@F) $(BUILD)/$(SONAME)

$(BUILD)/voxelnet: $(call objects,tools/main.c) $(BUILD)/libtools.a $(BUILD)/libinternal.a $(BUILD)/mpi-flags
	$(call step,LINK,$@) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -o $@

$(BUILD)/examples/detect: $(call objects,examples/detect.c)
$(BUILD)/examples/volume_unet: $(call objects,$(call sources,examples/volume_unet,*.c))
$(BUILD)/examples/sparse_unet: $(call objects,$(call sources,examples/sparse_unet,*.c))
$(EXAMPLES): $(BUILD)/libvoxelnet.a
	$(call step,LINK,$@) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -o $@

clean:
	$(RM) -r $(BUILD)

include make/mpi.mk make/test.mk make/install.mk make/demo.mk make/lessons.mk make/bench.mk make/lint.mk make/fuzz.mk
-include $(call sources,$(BUILD)/objects $(BUILD)/lint,*.d)
