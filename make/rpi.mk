# The header for RPI modules in files of their own, and the one such module that Lamina has.

RPI_HEADER := $(BUILD)/include/lamina/rpi.h

$(RPI_HEADER): rpi/include/rpi.h
	$(call say,CP) cp $< $@

all: $(RPI_HEADER)
