# Fuzzing. A second make builds the library again under $(BUILD)/fuzz, instrumented.

.PHONY: fuzz

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
# Instrumented loops cannot be vectorised, which clang would report for each `omp simd`.
FUZZ_CFLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -Wno-pass-failed

fuzz:
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' packages $(FUZZERS:%=run-fuzzer-%)

$(FUZZERS:%=$(BUILD)/fuzz_%): $(BUILD)/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(BUILD)/libinternal.a
	$(call step,LINK,$@) $(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -o $@

$(BUILD)/fuzz_sequence: $(call objects,tools/tracking/sequence.c)

run-fuzzer-%: $(BUILD)/fuzz_%
	$(call step,FUZZ,'$* for $(FUZZ_SECONDS) s') mkdir -p $<.corpus && \
	    $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$<. $<.corpus $(wildcard tests/fuzz/seeds/$*) \
	    >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
