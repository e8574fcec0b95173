# `make` builds build/voxelnet. See README.md for the other targets.

BUILD ?= build
CFLAGS ?= -O3 -g
PACKAGES = openblas jansson libarchive liblzf popt

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2 -Wstrict-prototypes
# No contraction into fused multiply-adds: cells and losses must not depend on the compiler's mood.
LANGUAGE = -std=c11 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_FILE_OFFSET_BITS=64 -fopenmp -pthread \
           -ffp-contract=off -fno-math-errno -fno-trapping-math
INCLUDES = -I. -Iinclude $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LIBRARIES = -fopenmp -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

LIBRARY_SOURCES := $(call sources,core layers voxelnet datasets,*.c)
TOOL_SOURCES := $(wildcard tools/*.c)
SUPPORT_SOURCES := $(call sources,tests/support,*.c)
TEST_SOURCES := $(call sources,tests,test_*.c)
TESTS := $(TEST_SOURCES:%.c=$(BUILD)/%)
WRAPPED = malloc calloc realloc aligned_alloc strdup free write fsync rename

.PHONY: all test clean
.SECONDARY:

all: $(BUILD)/voxelnet

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libvoxelnet.a: $(call objects,$(LIBRARY_SOURCES))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/voxelnet: $(call objects,$(TOOL_SOURCES)) $(BUILD)/libvoxelnet.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/tests/%: $(BUILD)/objects/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libvoxelnet.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) -Wl,--start-group $^ -Wl,--end-group $(LIBRARIES) -lcmocka -o $@

test: $(TESTS)
	@status=0; for test in $(TESTS); do $$test || status=1; done; exit $$status

clean:
	$(RM) -r $(BUILD)

-include $(call sources,$(BUILD)/objects,*.d)
