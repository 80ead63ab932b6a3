# `make check-apps` runs packaged applications that were built for MPICH. CI leaves it out, as they
# are large. The Python ones come from conda-forge, and are skipped without micromamba.

APPS_PYTHON ?= $(BUILD)/apps/bin/python

.PHONY: check-apps
check-apps:
	@make/install-packages build check apps
	@$(MAKE) $(IN_PARALLEL) all $(if $(shell command -v micromamba),$(APPS_PYTHON))
	LAMINA_BUILD='$(abspath $(BUILD))' APPS_PYTHON='$(abspath $(APPS_PYTHON))' \
	    $(TEST_PYTHON) -m pytest tests/apps/applications.py $(TESTS)

$(BUILD)/apps/bin/python:
	micromamba create -y -q -p $(abspath $(BUILD))/apps -c conda-forge mpich mpi4py 'h5py=*=mpi_mpich*'

# Only the linters compile this one with our flags.
$(BUILD)/obj/tests/apps/slabs.o $(BUILD)/tidy/tests/apps/slabs.ok: private LAM_CPPFLAGS += \
    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I hdf5-mpich))
$(BUILD)/obj/tests/apps/slabs.o: $(MPI_HEADER)
