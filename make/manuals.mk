# Man pages and completion for bash. Both come from the commands' --help, which is thus the one
# place where flags are listed. A page takes its summary from the first line of the command's
# main.c, and further sections from share/man.

PAGES := $(BUILD)/share/man/man1
COMPLETIONS := $(BUILD)/share/bash-completion/completions
main_of = $(wildcard tools/$(1)/main.c $(1)/main.c)

$(PAGES)/%.1: $(BUILD)/bin/% share/man/common.h2m $$(wildcard share/man/$$*.h2m)
	$(call say,MAN) help2man --no-info --source='Lamina $(VERSION)' --version-string=$(VERSION) \
	    --name="$$(sed -E '1!d; s/^[^:]*: //; s/\.( .*)?$$//' $(call main_of,$*))" \
	    $(addprefix --include=,$(filter %.h2m,$^)) --output=$@ $<

$(COMPLETIONS)/lamina.bash: share/lamina.bash
	$(call say,CP) cp $< $@

$(addprefix $(COMPLETIONS)/,$(filter-out mpicc,$(TOOLS)) mpiexec lamexec): $(COMPLETIONS)/lamina.bash
	@ln -sf $(<F) $@

all: $(addprefix $(COMPLETIONS)/,$(filter-out mpicc,$(TOOLS)) mpiexec lamexec)

$(PAGES)/mpiexec.1 $(PAGES)/lamexec.1: $(PAGES)/mpirun.1
	@ln -sf $(<F) $@

$(WRAPPER_NAMES:%=$(PAGES)/%.1): $(PAGES)/mpicc.1
	@ln -sf $(<F) $@

# A command that was built for another machine cannot be asked for its --help.
HELP2MAN ?= $(shell command -v help2man)
ifneq ($(HELP2MAN),)
all: $(patsubst %,$(PAGES)/%.1,lamd mpiexec lamexec $(TOOLS) $(WRAPPER_NAMES))
endif
