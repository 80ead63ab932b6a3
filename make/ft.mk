# The header of the extensions.

$(BUILD)/include/mpi-ext.h: libmpi/api/mpi-ext.h
	$(call say,CP) cp $< $@

all: $(BUILD)/include/mpi-ext.h
