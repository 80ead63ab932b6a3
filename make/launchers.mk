# Other launchers. libpmix is optional, and only its headers are used here: ranks load it on demand.

ifneq ($(PMIX),)
PMIX_OPTION := -DLAM_HAVE_PMIX
$(foreach name,liblam/rank/pmi_x tools/laminfo/main,$(BUILD)/obj/$(name).o $(BUILD)/tidy/$(name).ok): \
    LAM_CPPFLAGS += $(PMIX_OPTION) -DLAM_PMIX_LIBDIR='"$(shell $(PKG_CONFIG) --variable=libdir pmix)"' \
    $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(shell $(PKG_CONFIG) --cflags-only-I pmix)))
endif

# A real Slurm on hosts in namespaces. It needs root, and is no part of `make check`.
.PHONY: check-slurm
check-slurm:
	@make/install-packages build check slurm
	@$(MAKE) $(IN_PARALLEL) all $(addprefix $(BUILD)/tests/programs/,launched misbehave)
	LAMINA_BUILD='$(abspath $(BUILD))' $(TEST_PYTHON) -m pytest tests/slurm/check_slurm.py $(TESTS)
