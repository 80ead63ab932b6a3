# Builds the test programs and runs the tests. docs/contributing.md describes both.

# The tests run on a build with assertions. It has a folder of its own, so the user's build never
# gets them. With ASSERTIONS on the command line, they run on $(BUILD) itself.
TEST_BUILD := $(if $(ASSERTIONS),$(BUILD),$(BUILD)/check)
WITH_ASSERTIONS = $(IN_PARALLEL) ASSERTIONS=$(or $(ASSERTIONS),yes)
IN_TEST_BUILD = $(WITH_ASSERTIONS) BUILD='$(TEST_BUILD)'

# The python3 on PATH may be one that cannot see the system's packages.
TEST_PYTHON ?= $(or $(shell for python in $(PYTHON) /usr/bin/python3; do \
    $$python -c 'import pytest, xdist' 2>/dev/null && echo $$python && break; done),$(PYTHON))
PYTEST = LAMINA_BUILD='$(abspath $(TEST_BUILD))' $(TEST_PYTHON) -m pytest

.PHONY: check test test-programs mpi-programs

# A new make sees the libraries that have just been installed.
check:
	@make/install-packages build check
	@$(MAKE) $(IN_PARALLEL) test

# Many tests mostly wait for a timeout, so one more runs than there are cores.
test:
	@$(MAKE) $(IN_TEST_BUILD) test-programs
	$(PYTEST) -n $$(($(CORES) + 1)) $(TESTS)

test-programs: all mpi-programs

# ---- MPI programs in C

programs_of = $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(wildcard $(1))))
MPI_PROGRAMS := $(call programs_of,$(call files_under,tests/mpi tests/programs) tests/gpu/*.c \
    examples/*.c bench/*.c)
ARMCI_PROGRAMS := $(call programs_of,tests/mpi/armci/*.c \
    $(addsuffix /armci*.c,tests/programs examples bench))

# These are built as users build theirs. The library is shared, so a new one needs no new link.
$(MPI_PROGRAMS): $(BUILD)/%: %.c $(MPI_HEADER) $(MPI_EXT_HEADER) $(FLAG_FILES) \
    | $(BUILD)/bin/mpicc $(BUILD)/lib/libmpi_abi.so
	$(call say,MPI) LAMMPICC='$(CC)' $(EMULATOR) $(BUILD)/bin/mpicc -I. -Itests/mpi -D_GNU_SOURCE \
	    -std=c11 -Wall -Wextra -pthread $(CFLAGS) $(PROGRAM_CFLAGS) -MMD -MP -MF $@.d $< -o $@ \
	    $(LDFLAGS) -lm

$(ARMCI_PROGRAMS): private override LDFLAGS += -larmci
$(ARMCI_PROGRAMS): $(ARMCI_HEADERS) | $(BUILD)/lib/libarmci.so

$(BUILD)/bench/sockets: private override LDFLAGS += $(call libraries_of,libgcrypt)

# Their tests read source lines from reports, and a call that is compiled as a jump leaves none.
$(addprefix $(BUILD)/tests/programs/,deadlocks delays imbalance mistakes misuses ring \
    window_mistakes): \
    private PROGRAM_CFLAGS += -g -fno-optimize-sibling-calls

mpi-programs: $(MPI_PROGRAMS)

# ---- Programs that use a GPU

# They are linked with the mock driver but do not record where it is, so they also run on a real one.
MOCK_CUDA := $(BUILD)/tests/gpu/mock/libcuda.so.1
GPU_PROGRAMS := $(call programs_of,tests/gpu/*.c)
GPU_LINKED := $(filter-out %/loading %/present,$(GPU_PROGRAMS)) $(BUILD)/bench/gpu \
    $(foreach abi,$(OTHER_ABIS),$(filter $(BUILD)/$(abi)/tests/gpu/%,$(call abi_programs,$(abi))))

$(MOCK_CUDA): $(call objects,tests/gpu/mock/*.c)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F) $^ -o $@

$(GPU_LINKED): private override LDFLAGS += $(MOCK_CUDA)
$(GPU_LINKED): | $(MOCK_CUDA)
$(GPU_PROGRAMS) $(GPU_LINKED): private override LDFLAGS += -ldl

.PHONY: gpu-programs
gpu-programs: $(GPU_PROGRAMS)

# ---- The random program, on each ABI

RANDOM_OBJECTS := $(call objects,tests/random/*.c)
RANDOM_ABIS := $(foreach abi,$(OTHER_ABIS),$(if $(filter yes,$($(abi).wanted)),$(abi)))

$(RANDOM_OBJECTS) $(foreach abi,$(OTHER_ABIS),$(call abi_objects,$(abi),$(RANDOM_OBJECTS))): \
    | $(MPI_HEADER) $(API_STAMP)

$(BUILD)/tests/random/random: $(RANDOM_OBJECTS) | $(BUILD)/bin/mpicc $(BUILD)/lib/libmpi_abi.so
	$(call say,LD) LAMMPICC='$(CC)' $(BUILD)/bin/mpicc -pthread $(CFLAGS) $^ -o $@ $(LDFLAGS)

$(BUILD)/%/tests/random/random: $$(call abi_objects,$$*,$(RANDOM_OBJECTS)) | $$(call abi_library,$$*,c)
	$(call say,LD) $(CC) -pthread $(CFLAGS) $^ -o $@ $(LDFLAGS) $|

test-programs: $(BUILD)/tests/random/random $(RANDOM_ABIS:%=$(BUILD)/%/tests/random/random)

# ---- MPI programs in Fortran

# Each tests/fortran/NAME.F90 becomes three programs, one for each binding. See checks.inc there.
FORTRAN_TESTS := $(BUILD)/tests/fortran
FORTRAN_SINGLES := $(addprefix $(BUILD)/,$(basename $(wildcard examples/*.f90 tests/fortran/*.f90 \
    tests/fortran/*.f)))
FORTRAN_TRIPLES := $(filter-out %/mpifh/kept,$(foreach binding,mpifh mpi mpi_f08, \
    $(patsubst tests/fortran/%.F90,$(FORTRAN_TESTS)/$(binding)/%,$(wildcard tests/fortran/*.F90))))
BUILD_FORTRAN_PROGRAM = mkdir -p $@.modules && $(BUILD)/bin/mpifort -J$@.modules -Itests/fortran \
    -g -cpp -ffree-line-length-none $(filter -fsanitize%,$(CFLAGS)) \
    $(filter %.f %.f90 %.F90 %/c_side.o,$^) -o $@ $(LDFLAGS)

$(FORTRAN_SINGLES) $(FORTRAN_TRIPLES): $(FORTRAN_MODULES) $(BUILD)/include/mpif.h \
    $(wildcard tests/fortran/*.inc) | $(BUILD)/bin/mpifort $(BUILD)/lib/libmpifort.so \
    $(BUILD)/lib/libmpi_abi.so

$(BUILD)/obj/tests/fortran/c_side.o: $(MPI_HEADER)

$(FORTRAN_TRIPLES): $(FORTRAN_TESTS)/%: tests/fortran/$$(notdir $$*).F90 \
        $(BUILD)/obj/tests/fortran/c_side.o
	$(call say,MPI) $(BUILD_FORTRAN_PROGRAM) -DBINDING_$(notdir $(@D)) \
	    $(if $(filter mpifh/%,$*),-w)

$(FORTRAN_SINGLES): $(BUILD)/%: $$(wildcard $$*.f90 $$*.f)
	$(call say,MPI) $(BUILD_FORTRAN_PROGRAM) $(if $(filter %.f,$^),-w -fsecond-underscore)

test-programs: $(if $(HAVE_FORTRAN),$(FORTRAN_SINGLES) $(FORTRAN_TRIPLES))

# ---- Programs that use the product's insides

UNIT_TESTS := $(call programs_of,tests/unit/*.c)
LAMD_ARCHIVE := $(BUILD)/obj/lamd.a
STRICT_FABRIC := $(BUILD)/tests/ofi/libfabric.so.1

$(LAMD_ARCHIVE): $(LAMD_OBJECTS)
	$(call say,AR) $(ARCHIVE)

# From the archives, a unit test takes only the parts that it calls.
$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBMPI_ARCHIVE) $(LIBTOOLS) $(LAMD_ARCHIVE) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) -o $@ $(LAM_LIBS) -lm \
	    $(call libraries_of,cmocka)

# A rank that calls the runtime with no MPI above it. It lies one folder deep, as commands do.
$(BUILD)/tests/probe: $(BUILD)/obj/tests/probe.o $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

# A rank with engines of its own, and no MPI above them.
$(BUILD)/tests/engines: $(BUILD)/obj/tests/engines.o $(filter $(BUILD)/obj/rpi/%,$(LIBMPI_OBJECTS)) $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

# A process that saves itself, with no MPI.
$(BUILD)/tests/subject: $(call objects,tests/images/*.c liblam/image/preload/locks.c) $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND) -lm -lrt

$(STRICT_FABRIC): $(BUILD)/obj/tests/ofi/strict.o
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -ldl -o $@

test-programs: $(UNIT_TESTS) $(BUILD)/tests/probe $(BUILD)/tests/engines \
    $(if $(IS_X86_64),$(BUILD)/tests/subject) $(if $(LIBFABRIC),$(STRICT_FABRIC))
