# Compiles again what depends on an optional package, once one has been installed or removed.
# The same goes for what remembers the libraries' folders.

OPTIONS = $(sort $(filter -DLAM_HAVE_%,$(LAM_CPPFLAGS)) $(PMIX_OPTION) $(OWN_FOLDERS))
OPTIONS_FILE := $(BUILD)/gen/options
OPTION_USERS := $(shell grep -rlE --include='*.c' 'LAM_HAVE_|LAM_LINK_PATH' lamd liblam tools)

# The second expansion comes after every makefile has added its flags.
.PHONY: options-changed
$(OPTIONS_FILE): $$(if $$(findstring [$$(OPTIONS)],$$(shell cat $$@ 2>/dev/null)),,options-changed)
	$(call say,GEN) echo '[$(OPTIONS)]' >$@

$(call objects,$(OPTION_USERS)): $(OPTIONS_FILE)
