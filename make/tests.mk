# Builds the test programs and runs the tests. docs/contributing.md describes both.

programs_of = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))
MPI_PROGRAMS := $(call programs_of,tests/mpi/*.c tests/mpi/*/*.c tests/programs/*.c \
    examples/*.c bench/*.c)
UNIT_TESTS := $(call programs_of,tests/unit/*.c)

# These are built as users build theirs. The library is shared, so a new one needs no new link.
$(MPI_PROGRAMS): $(BUILD)/%: %.c $(BUILD)/include/mpi.h $(BUILD)/include/mpi-ext.h \
    | $(BUILD)/bin/mpicc $(BUILD)/lib/libmpi_abi.so
	$(call say,MPI) LAMMPICC='$(CC)' $(EMULATOR) $(BUILD)/bin/mpicc -I. -Itests/mpi -D_GNU_SOURCE \
	    -std=c11 -Wall -Wextra -pthread $(CFLAGS) -MMD -MP -MF $@.d $< -o $@ $(LDFLAGS) -lm

# From an archive, a unit test takes only the parts of the library that it calls.
$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBMPI_ARCHIVE) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) -o $@ $(LAM_LIBS) -lm \
	    $(shell $(PKG_CONFIG) --libs cmocka)

# The python3 on PATH may be one that cannot see the system's packages.
TEST_PYTHON ?= $(or $(shell for python in $(PYTHON) /usr/bin/python3; do \
    $$python -c 'import pytest, xdist' 2>/dev/null && echo $$python && break; done),$(PYTHON))

.PHONY: check test test-programs mpi-programs demo
mpi-programs: $(MPI_PROGRAMS)
test-programs: all mpi-programs $(UNIT_TESTS)

test: test-programs
	LAMINA_BUILD='$(abspath $(BUILD))' $(TEST_PYTHON) -m pytest -n $(CORES) $(TESTS)

# A new make sees the libraries that have just been installed.
check:
	@make/install-packages build check
	@$(MAKE) $(IN_PARALLEL) test

demo:
	@make/install-packages build
	@$(MAKE) $(IN_PARALLEL) all
	@examples/demo '$(BUILD)'

# Their tests read source lines from reports, and a call that is compiled as a jump leaves none.
$(addprefix $(BUILD)/tests/programs/,deadlocks mistakes ring): private override CFLAGS += -g \
    -fno-optimize-sibling-calls
