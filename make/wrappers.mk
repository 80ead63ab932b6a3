# The other names of mpicc.

$(WRAPPER_NAMES:%=$(BUILD)/bin/%): $(BUILD)/bin/mpicc
	$(call say,LN) ln -sf mpicc $@

all: $(WRAPPER_NAMES:%=$(BUILD)/bin/%)
