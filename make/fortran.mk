# The Fortran bindings: mpif.h, the modules, libmpifort and the wrappers. They need gfortran 10.

ifeq ($(origin FC),default)
FC := gfortran
endif
FFLAGS ?= -O2 -g
HAVE_FORTRAN := $(shell $(FC) -fallow-argument-mismatch -fsyntax-only -x f95 /dev/null \
    2>/dev/null && echo yes)

FORTRAN_GEN := $(BUILD)/gen/fortran
FORTRAN_STAMP := $(FORTRAN_GEN)/stamp
FORTRAN_MODULES := $(addprefix $(BUILD)/obj/gen/fortran/,lamina_types.o mpi.o mpi_f08.o)
FORTRAN_ENTRIES := $(addprefix $(BUILD)/obj/gen/fortran/,entries.o f08_entries.o)
FORTRAN_OBJECTS := $(FORTRAN_ENTRIES) $(call objects,libmpifort/*.c libmpifort/f08/*.c)
UNIT_OF := $(BUILD)/obj/libmpifort/unit_of.o
LIBMPIFORT := $(BUILD)/lib/libmpifort.so.1
COMPILE_FORTRAN = $(FC) -Wall -fPIC -ffree-line-length-none $(FFLAGS) $(filter -Werror,$(CFLAGS)) \
    -J$(BUILD)/include -c $< -o $@
LINK_LIBMPIFORT = $(if $(HAVE_FORTRAN),$(FC) $(filter -fsanitize%,$(CFLAGS)),$(CC) $(CFLAGS)) \
    $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F) -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN' \
    -Wl,--as-needed $^ -ldl -o $@

LAM_CPPFLAGS += -DLAM_FC='"$(FC)"'

$(FORTRAN_STAMP): $(API_STAMP) libmpifort/forms.txt $(wildcard libmpifort/modules/*)
	$(call say,GEN) $(PYTHON) -B libmpi/api/generator/fortran.py $(BUILD) && touch $@

$(addprefix $(FORTRAN_GEN)/,entries.c f08_entries.c mpif.h lamina_types.f90 mpi.f90 mpi_f08.f90): \
    $(FORTRAN_STAMP) ;

$(FORTRAN_OBJECTS) $(call objects,libmpifort/nonshared/*.c): | $(API_STAMP)

# These only pass arguments on, so more optimisation would cost time and gain nothing.
%/gen/fortran/entries.o %/gen/fortran/f08_entries.o: override CFLAGS += -O1 -g1 -fno-plt

$(FORTRAN_MODULES): $(BUILD)/obj/gen/fortran/%.o: $(FORTRAN_GEN)/%.f90
	$(call say,FC) $(COMPILE_FORTRAN)

$(filter-out %/lamina_types.o,$(FORTRAN_MODULES)): $(BUILD)/obj/gen/fortran/lamina_types.o

$(UNIT_OF): libmpifort/unit_of.f90 | $(API_STAMP)
	$(call say,FC) $(COMPILE_FORTRAN)

$(BUILD)/include/mpif.h: $(FORTRAN_GEN)/mpif.h
	$(call say,CP) cp $< $@

$(LIBMPIFORT): $(FORTRAN_OBJECTS) $(FORTRAN_MODULES) $(UNIT_OF) | $(LIBMPI)
	$(call say,LD) $(LINK_LIBMPIFORT) $(LIBMPI)

# -lmpifort brings an object along, as -lc does. It must suit any compiler, so CFLAGS stay out.
$(BUILD)/lib/libmpifort_nonshared.o: libmpifort/nonshared/blocks.c libmpifort/sentinels.h | $(API_STAMP)
	$(call say,CC) $(CC) $(LAM_CPPFLAGS) $(LAM_CFLAGS) $(filter -Werror -m%,$(CFLAGS)) -O2 -c $< -o $@

$(BUILD)/lib/libmpifort.so: libmpifort/nonshared/libmpifort.ld $(BUILD)/lib/libmpifort_nonshared.o \
        $(LIBMPIFORT)
	$(call say,CP) cp --remove-destination $< $@

$(BUILD)/lib/pkgconfig/mpi-fort.pc: $(BUILD)/lib/pkgconfig/lamina-fort.pc
	$(call say,LN) ln -sf $(<F) $@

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

ifeq ($(HAVE_FORTRAN),yes)
LAM_CPPFLAGS += -DLAM_HAVE_FORTRAN
$(BUILD)/obj/libmpifort/f08/% $(BUILD)/tidy/libmpifort/f08/%: private LAM_CPPFLAGS += \
    -DLAM_FC_VERSION=$(firstword $(subst ., ,$(shell $(FC) -dumpversion)))

WRAPPER_NAMES += mpifort mpif90 mpif77
all: $(BUILD)/include/mpif.h $(LIBMPIFORT) $(BUILD)/lib/libmpifort.so \
    $(BUILD)/lib/pkgconfig/mpi-fort.pc
test-programs: $(FORTRAN_SINGLES) $(FORTRAN_TRIPLES)
endif
