# The MPICH ABI: libmpi/ compiled again, against other constants. `make MPICH_ABI=no` leaves it out.
# The libraries have a folder to themselves, where only the ranks that need them look.

MPICH_ABI ?= yes
MPICH_FOLDER := $(BUILD)/lib/lamina-mpich
LIBMPICH := $(MPICH_FOLDER)/libmpich.so.12
MPICH_FLAGS := -iquote $(BUILD)/mpich/gen -iquote $(BUILD)/mpich/include
MPICH_SYMBOLS := $(BUILD)/obj/libmpi/abi/mpich.o
MPICH_OBJECTS := $(patsubst $(BUILD)/obj/%,$(BUILD)/obj/mpich/%,$(API_OBJECTS) \
    $(filter $(BUILD)/obj/libmpi/%,$(LIBMPI_OBJECTS)))

$(MPICH_OBJECTS) $(MPICH_SYMBOLS): | $(API_STAMP)
$(MPICH_SYMBOLS) $(BUILD)/tidy/libmpi/abi/mpich.ok: private LAM_CPPFLAGS += $(MPICH_FLAGS)

$(BUILD)/obj/mpich/%.o: %.c $(FLAG_FILES)
	$(call say,CC) $(COMPILE) $(MPICH_FLAGS)

$(BUILD)/obj/mpich/gen/%.o: $(BUILD)/gen/%.c $(FLAG_FILES)
	$(call say,CC) $(COMPILE) $(MPICH_FLAGS)

$(LIBMPICH): $(MPICH_OBJECTS) $(MPICH_SYMBOLS) $(filter $(BUILD)/obj/rpi/%,$(LIBMPI_OBJECTS)) $(LIBLAM)
	$(call say,LD) $(LINK_LIBMPI)

# The functions of mpif.h and `use mpi` are C, and so need no Fortran compiler.
MPICH_FORTRAN_OBJECTS := $(patsubst $(BUILD)/obj/%,$(BUILD)/obj/mpich/%, \
    $(BUILD)/obj/gen/fortran/entries.o $(call objects,libmpifort/*.c))
MPICH_MODULES := $(call objects,libmpifort/mpich/*.c)

$(MPICH_FORTRAN_OBJECTS) $(MPICH_MODULES): | $(API_STAMP)

$(MPICH_FOLDER)/libmpichfort.so.12: $(MPICH_FORTRAN_OBJECTS) $(MPICH_MODULES) \
        $(if $(HAVE_FORTRAN),$(UNIT_OF)) | $(LIBMPICH)
	$(call say,LD) $(LINK_LIBMPIFORT) $(LIBMPICH)

# MPICH's own names for Debian's libmpich*. Each is an empty library that needs the real one, so
# that a process which asks for both names still has one MPI.
$(MPICH_FOLDER)/libmpi.so.12: $(LIBMPICH)
$(MPICH_FOLDER)/libmpifort.so.12: $(MPICH_FOLDER)/libmpichfort.so.12
$(MPICH_FOLDER)/libmpi.so.12 $(MPICH_FOLDER)/libmpifort.so.12:
	$(call say,LD) $(CC) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-rpath,'$$ORIGIN' \
	    -Wl,--no-as-needed $^ -o $@

# The MPI tests again, linked as MPICH's wrapper would: nothing tells them where the library is.
MPICH_PROGRAMS := $(patsubst %.c,$(BUILD)/mpich/%,$(filter-out tests/mpi/armci/%, \
    $(wildcard tests/mpi/*.c tests/mpi/*/*.c)))

$(MPICH_PROGRAMS): $(BUILD)/mpich/%: %.c $(MPICH_HEADER) $(FLAG_FILES) | $(LIBMPICH)
	$(call say,MPI) $(CC) -I$(dir $(MPICH_HEADER)) -I$(BUILD)/include -I. -Itests/mpi -D_GNU_SOURCE \
	    -std=c11 -Wall -Wextra -pthread $(CFLAGS) -O0 -g0 -MMD -MP -MF $@.d $< -o $@ $(LDFLAGS) \
	    $(LIBMPICH) -lm

ifeq ($(MPICH_ABI),yes)
all: $(MPICH_FOLDER)/libmpi.so.12 $(MPICH_FOLDER)/libmpifort.so.12
test-programs: $(MPICH_PROGRAMS)
endif

-include $(wildcard $(MPICH_PROGRAMS:=.d))
