# `make fuzz` runs each target of tests/fuzz under libFuzzer and the sanitizers. What they learn
# stays in $(BUILD)/fuzz for the next run, and so does any input that breaks one.

FUZZ_SECONDS ?= 30
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
SANITIZE := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

schema_FUZZED := $(call objects,$(addprefix tools/mpirun/,exports.c flags.c layout.c lookup.c \
    options.c usage.c))

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz:
	@make/install-packages build fuzz
	@$(MAKE) $(IN_PARALLEL) --output-sync --no-print-directory BUILD='$(BUILD)/fuzz' CC=clang \
	    CFLAGS='-O1 -g $(SANITIZE)' $(FUZZ_TARGETS:%=fuzz-%)

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $$($$*_FUZZED) $(LIBTOOLS) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ -o $@ $(LAM_LIBS)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(BUILD)/tests/fuzz/%
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -len_control=0 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -dict=tests/fuzz/words.dict -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* share
