# `make bench` compares Lamina with other MPIs. BENCH holds the arguments of bench/compare.

# The one-sided and file cases are built once the library has their calls.
WITHOUT_WINDOWS = $(shell grep -q MPI_File_write_all $(MPI_HEADER) || echo yes)
$(BUILD)/bench/cases $(BUILD)/tidy/bench/cases.ok: private PROGRAM_FLAGS = \
    $(if $(WITHOUT_WINDOWS),-DMESSAGES_ONLY)

.PHONY: bench
bench: all
	$(PYTHON) bench/compare --prefix $(BUILD) $(if $(WITHOUT_WINDOWS),--messages-only) $(BENCH)
