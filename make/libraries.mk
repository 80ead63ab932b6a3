# The libraries and their headers: liblam, MPI in the standard ABI, the ofi module, Fortran, ARMCI.

LIBLAM := $(BUILD)/obj/liblam.a

RESTORER := $(BUILD)/lib/lamina/restore
RESTORER_OBJECTS := $(call objects_under,liblam/image/restore)
# Only on x86-64 can a whole process be saved. Elsewhere the rest of liblam/image says so.
IS_X86_64 := $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null))
LEFT_OUT := $(if $(IS_X86_64),,$(filter-out %/main.o,$(RESTORER_OBJECTS)) \
    $(call objects_under,liblam/image/save))

$(LIBLAM): $(filter-out $(RESTORER_OBJECTS) $(LEFT_OUT) $(BUILD)/obj/liblam/image/preload/%, \
        $(call objects_under,liblam))
	$(call say,AR) $(ARCHIVE)

$(RESTORER): $(filter-out $(LEFT_OUT),$(RESTORER_OBJECTS)) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(LAM_LIBS) -o $@

# It is preloaded into users' programs, so it takes none of the flags, which may ask for a sanitizer.
$(BUILD)/lib/lamina/image.so: $(wildcard liblam/image/preload/* liblam/image/*.h) \
        $(wildcard liblam/image/journal/*.h) $(addprefix liblam/,image/plain.c \
        $(addprefix image/journal/,entry.c journal.c name.c note.c unsynced.c) util/error.c util/system.c \
        util/text.c) $(FLAG_FILES)
	$(call say,CC) $(CC) $(LAM_CPPFLAGS) $(CPPFLAGS) $(LAM_CFLAGS) $(filter -Werror,$(CFLAGS)) -O2 \
	    -ffunction-sections -shared -Wl,--gc-sections,-z,defs,-z,now $(filter %.c,$^) -ldl -o $@

all: $(RESTORER) $(if $(IS_X86_64),$(BUILD)/lib/lamina/image.so)

%/pmi_x.o %/pmi_x.ok: private LAM_CPPFLAGS += $(PMIX_CPPFLAGS)

# ---- MPI, with the code that the API table generates

API_TABLE := $(wildcard libmpi/api/table/*.api)
API_SOURCES := $(API_TABLE:libmpi/api/table/%.api=$(BUILD)/gen/api/%.c)
API_STAMP := $(BUILD)/gen/api/stamp
MPI_HEADER := $(BUILD)/include/mpi.h
MPI_EXT_HEADER := $(BUILD)/include/mpi-ext.h
LIBMPI := $(BUILD)/lib/$(firstword $($(OWN_ABI).c))
LIBMPI_ARCHIVE := $(BUILD)/obj/libmpi.a
LIBMPI_OBJECTS := $(filter-out $(BUILD)/obj/rpi/ofi/% $(call objects_under,libmpi/abi libmpi/gpu/bookmark), \
    $(call objects_under,rpi libmpi))
API_OBJECTS := $(API_SOURCES:$(BUILD)/gen/%.c=$(BUILD)/obj/gen/%.o)

$(API_STAMP): $(API_TABLE) $(wildcard libmpi/api/generator/*.py libmpi/abi/*/constants.txt) \
        $(wildcard libmpi/abi/*/types.h) libmpi/abi/table.mk \
        libmpi/api/callbacks.h libmpi/api/fortran_types.h libmpi/api/mpi.h.in
	$(call say,GEN) $(PYTHON) -B libmpi/api/generator/generate.py $(BUILD) && touch $@

# The generator rewrites only the files that change.
$(MPI_HEADER) $(API_SOURCES) $(API_SOURCES:.c=.h) \
    $(addprefix $(BUILD)/gen/api/,definitions.h ids.h abis.inc): $(API_STAMP) ;

$(LIBMPI_OBJECTS) $(API_OBJECTS) $(BUILD)/obj/liblam/util/abi.o: | $(API_STAMP)

LINK_LIBMPI = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-z,nodelete $^ $(LAM_LIBS) -o $@

$(LIBMPI): $(API_OBJECTS) $(LIBMPI_OBJECTS) $(LIBLAM)
	$(call say,LD) $(LINK_LIBMPI)

$(BUILD)/lib/libmpi_abi.so: $(LIBMPI)
	$(call say,LN) ln -sf $(<F) $@

$(LIBMPI_ARCHIVE): $(LIBMPI_OBJECTS)
	$(call say,AR) $(ARCHIVE)

$(MPI_EXT_HEADER): libmpi/api/mpi-ext.h
	$(call say,CP) cp $< $@

# It has no code and needs no other library, so that it loads at once.
$(BUILD)/lib/lamina/bookmark.so: libmpi/gpu/bookmark/bookmark.c $(FLAG_FILES)
	$(call say,CC) $(CC) -fPIC -shared -nostdlib $< -o $@

all: $(MPI_HEADER) $(MPI_EXT_HEADER) $(BUILD)/lib/libmpi_abi.so $(BUILD)/lib/lamina/bookmark.so

# ---- The header for RPI modules in files of their own, and the one such module that Lamina has

RPI_HEADER := $(BUILD)/include/lamina/rpi.h
OFI_MODULE := $(BUILD)/lib/lamina/rpi_ofi.so

$(RPI_HEADER): rpi/include/rpi.h
	$(call say,CP) cp $< $@

$(OFI_MODULE): $(call objects_under,rpi/ofi) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) -shared $^ $(LAM_LIBS) -o $@

all: $(RPI_HEADER) $(if $(LIBFABRIC),$(OFI_MODULE))

# ---- The Fortran bindings: mpif.h, the modules and libmpifort

FORTRAN_GEN := $(BUILD)/gen/fortran
FORTRAN_STAMP := $(FORTRAN_GEN)/stamp
FORTRAN_MODULES := $(addprefix $(BUILD)/obj/gen/fortran/,lamina_types.o mpi.o mpi_f08.o)
FORTRAN_ENTRIES := $(addprefix $(BUILD)/obj/gen/fortran/,entries.o f08_entries.o)
FORTRAN_OBJECTS := $(FORTRAN_ENTRIES) $(call objects,libmpifort/*.c) \
    $(call objects_under,libmpifort/f08)
UNIT_OF := $(BUILD)/obj/libmpifort/unit_of.o
LIBMPIFORT := $(BUILD)/lib/$($(OWN_ABI).fortran)
COMPILE_FORTRAN = $(FC) -Wall -fPIC -ffree-line-length-none $(FFLAGS) $(filter -Werror,$(CFLAGS)) \
    -J$(BUILD)/include -c $< -o $@
LINK_LIBMPIFORT = $(if $(HAVE_FORTRAN),$(FC) $(filter -fsanitize%,$(CFLAGS)),$(CC) $(CFLAGS)) \
    $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F) -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN' \
    -Wl,--as-needed $^ -ldl -o $@

$(FORTRAN_STAMP): $(API_STAMP) libmpifort/forms.txt $(wildcard libmpifort/modules/*)
	$(call say,GEN) $(PYTHON) -B libmpi/api/generator/fortran.py $(BUILD) && touch $@

$(addprefix $(FORTRAN_GEN)/,entries.c f08_entries.c mpif.h lamina_types.f90 mpi.f90 mpi_f08.f90): \
    $(FORTRAN_STAMP) ;

$(FORTRAN_OBJECTS) $(call objects,libmpifort/nonshared/*.c): | $(API_STAMP)

# These only pass arguments on, so more optimisation would cost time and gain nothing.
%/gen/fortran/entries.o %/gen/fortran/f08_entries.o: override CFLAGS += -O1 -g1 -fno-plt

$(FORTRAN_MODULES): $(BUILD)/obj/gen/fortran/%.o: $(FORTRAN_GEN)/%.f90 $(FLAG_FILES)
	$(call say,FC) $(COMPILE_FORTRAN)

$(filter-out %/lamina_types.o,$(FORTRAN_MODULES)): $(BUILD)/obj/gen/fortran/lamina_types.o

$(UNIT_OF): libmpifort/unit_of.f90 $(FLAG_FILES) | $(API_STAMP)
	$(call say,FC) $(COMPILE_FORTRAN)

$(BUILD)/include/mpif.h: $(FORTRAN_GEN)/mpif.h
	$(call say,CP) cp $< $@

$(LIBMPIFORT): $(FORTRAN_OBJECTS) $(FORTRAN_MODULES) $(UNIT_OF) | $(LIBMPI)
	$(call say,LD) $(LINK_LIBMPIFORT) $(LIBMPI)

# -lmpifort brings an object along, as -lc does. It must suit any compiler, so CFLAGS stay out.
$(BUILD)/lib/libmpifort_nonshared.o: libmpifort/nonshared/blocks.c libmpifort/sentinels.h \
        libmpi/abi/$(OWN_ABI)/abi_sentinels.h $(FLAG_FILES) | $(API_STAMP)
	$(call say,CC) $(CC) $(LAM_CPPFLAGS) $(LAM_CFLAGS) $(filter -Werror -m%,$(CFLAGS)) -O2 -c $< -o $@

$(BUILD)/lib/libmpifort.so: libmpifort/nonshared/libmpifort.ld $(BUILD)/lib/libmpifort_nonshared.o \
        $(LIBMPIFORT)
	$(call say,CP) cp --remove-destination $< $@

ifneq ($(HAVE_FORTRAN),)
all: $(BUILD)/include/mpif.h $(BUILD)/lib/libmpifort.so
endif

# ---- ARMCI, a library on top of the public mpi.h

ARMCI_HEADERS := $(patsubst libarmci/%,$(BUILD)/%,$(wildcard libarmci/include/*.h))
ARMCI_OBJECTS := $(call objects_under,libarmci)
ARMCI_TWINS := $(BUILD)/gen/parmci.ld
LIBARMCI := $(BUILD)/lib/libarmci.so.1

$(ARMCI_HEADERS): $(BUILD)/%: libarmci/%
	$(call say,CP) cp $< $@

$(ARMCI_OBJECTS): $(ARMCI_HEADERS) $(MPI_HEADER)

# Each row of the profiling table becomes a line such as "PARMCI_Put = ARMCI_Put;".
$(ARMCI_TWINS): libarmci/include/parmci.h
	$(call say,GEN) sed -n 's/^LAM_ARMCI_TWIN(\(.\), \(.*\));/\1\2 = \2;/p' $< >$@

$(LIBARMCI): $(ARMCI_OBJECTS) $(ARMCI_TWINS) | $(LIBMPI)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F) \
	    -Wl,-rpath,'$$ORIGIN' $^ $(LIBMPI) -Wl,--as-needed -lm -o $@

$(BUILD)/lib/libarmci.so: $(LIBARMCI)
	$(call say,LN) ln -sf $(<F) $@

all: $(ARMCI_HEADERS) $(BUILD)/lib/libarmci.so
