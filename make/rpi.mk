# The header for RPI modules in files of their own, and the one such module that Lamina has.

RPI_HEADER := $(BUILD)/include/lamina/rpi.h

$(RPI_HEADER): rpi/include/rpi.h
	$(call say,CP) cp $< $@

all: $(RPI_HEADER)
$(call objects,examples/rpi/*.c): $(RPI_HEADER)

ifneq ($(LIBFABRIC),)
OFI_MODULE := $(BUILD)/lib/lamina/rpi_ofi.so
STRICT_FABRIC := $(BUILD)/tests/ofi/libfabric.so.1
LAM_CPPFLAGS += -DLAM_HAVE_LIBFABRIC $(shell $(PKG_CONFIG) --cflags-only-I libfabric)

$(OFI_MODULE): $(call objects,rpi/ofi/*.c) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) -shared $^ $(LAM_LIBS) -o $@

$(STRICT_FABRIC): $(BUILD)/obj/tests/ofi/strict.o
	$(call say,LD) $(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -ldl -o $@

all: $(OFI_MODULE)
test-programs: $(STRICT_FABRIC)
endif

# `make check` runs a sample of these.
.PHONY: check-ofi
check-ofi:
	@make/install-packages build check
	@OFI_TESTS=all $(MAKE) $(IN_PARALLEL) test TESTS='tests/transports/test_ofi.py $(TESTS)'

.PHONY: bench-ofi
bench-ofi: all $(BUILD)/bench/cases
	@make/install-packages fabric
	$(PYTHON) bench/fabric --prefix $(BUILD)
