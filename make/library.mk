# The MPI library, and the code that the API table generates.

API_TABLE := $(wildcard libmpi/api/table/*.api)
API_SOURCES := $(API_TABLE:libmpi/api/table/%.api=$(BUILD)/gen/api/%.c)
API_STAMP := $(BUILD)/gen/api/stamp
MPI_HEADER := $(BUILD)/include/mpi.h
MPICH_HEADER := $(BUILD)/mpich/include/mpi.h
LIBMPI := $(BUILD)/lib/libmpi_abi.so.1
LIBMPI_OBJECTS := $(filter-out $(BUILD)/obj/rpi/ofi/% %/abi/mpich.o, \
    $(call objects,rpi/*/*.c libmpi/*/*.c libmpi/*/*/*.c))
API_OBJECTS := $(API_SOURCES:$(BUILD)/gen/%.c=$(BUILD)/obj/gen/%.o)

$(API_STAMP): $(API_TABLE) $(wildcard libmpi/api/generator/*.py libmpi/abi/*.h libmpi/abi/*.txt) \
        libmpi/api/callbacks.h libmpi/api/fortran_types.h libmpi/api/mpi.h.in
	$(call say,GEN) $(PYTHON) -B libmpi/api/generator/generate.py $(BUILD) && touch $@

# The generator rewrites only the files that change.
$(MPI_HEADER) $(API_SOURCES) $(API_SOURCES:.c=.h) $(BUILD)/gen/api/definitions.h: $(API_STAMP) ;
$(MPICH_HEADER) $(BUILD)/mpich/gen/api/definitions.h: $(API_STAMP) ;

$(LIBMPI_OBJECTS) $(API_OBJECTS): | $(API_STAMP)

$(BUILD)/obj/gen/%.o: $(BUILD)/gen/%.c
	$(call say,CC) $(COMPILE)

# Intel's Skylake family does not cache the decoding of a jump that touches a 32-byte boundary. The
# fast paths are mostly jumps, and are a sixth faster if the assembler keeps them off it.
ALIGN_JUMPS := -Wa,-mbranches-within-32B-boundaries
LAM_CFLAGS += \
    $(shell $(CC) $(ALIGN_JUMPS) -c -x c /dev/null -o /dev/null 2>/dev/null && echo $(ALIGN_JUMPS))

LINK_LIBMPI = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-z,nodelete $^ $(LAM_LIBS) -o $@

$(LIBMPI): $(API_OBJECTS) $(LIBMPI_OBJECTS) $(LIBLAM)
	$(call say,LD) $(LINK_LIBMPI)

$(BUILD)/lib/libmpi_abi.so: $(LIBMPI)
	$(call say,LN) ln -sf $(<F) $@

all: $(MPI_HEADER) $(BUILD)/lib/libmpi_abi.so
