# ARMCI, a library on top of the public mpi.h, and the programs that link it.

ARMCI_HEADERS := $(patsubst libarmci/%,$(BUILD)/%,$(wildcard libarmci/include/*.h))
ARMCI_OBJECTS := $(call objects,libarmci/*.c)
ARMCI_TWINS := $(BUILD)/gen/parmci.ld
LIBARMCI := $(BUILD)/lib/libarmci.so.1
ARMCI_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/mpi/armci/*.c \
    $(addsuffix /armci*.c,tests/programs examples bench)))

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

$(ARMCI_PROGRAMS): private override LDFLAGS += -larmci
$(ARMCI_PROGRAMS): $(ARMCI_HEADERS) | $(BUILD)/lib/libarmci.so

all: $(ARMCI_HEADERS) $(BUILD)/lib/libarmci.so
