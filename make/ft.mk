# The header of the extensions, and the soak.

$(BUILD)/include/mpi-ext.h: libmpi/api/mpi-ext.h
	$(call say,CP) cp $< $@

all: $(BUILD)/include/mpi-ext.h

SOAK_ROUNDS ?= 1000
SOAK_SEED ?= 0

.PHONY: soak
soak:
	@SOAK_ROUNDS=$(SOAK_ROUNDS) SOAK_SEED=$(SOAK_SEED) $(MAKE) test TESTS='-v tests/soak/test_soak.py'
