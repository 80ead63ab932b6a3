# lamd, one command for each folder of tools/, and their man pages. For a command NAME,
# NAME_OBJECTS adds objects and NAME_LIBS adds libraries.

TOOLS := $(filter-out $(if $(LIBDW),,lamtrace),$(patsubst tools/%/main.c,%,$(wildcard tools/*/main.c)))
WRAPPER_NAMES := mpicxx mpic++ mpiCC $(if $(HAVE_FORTRAN),mpifort mpif90 mpif77)
LAMD_OBJECTS := $(filter-out $(BUILD)/obj/lamd/exec/auditor/% $(BUILD)/obj/lamd/exec/tracker/%, \
    $(call objects_under,lamd))

lamd_LIBS := $(call libraries_of,$(HWLOC))
lamtrace_LIBS := $(call libraries_of,$(LIBDW))
mpitask_LIBS := $(call libraries_of,jansson)
mpimsg_LIBS := $(mpitask_LIBS)
mpirun_LIBS := $(mpitask_LIBS)
lamsh_LIBS := $(call libraries_of,readline)

LIBTOOLS := $(BUILD)/obj/libtools.a
LINK_COMMAND = $(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(LAM_LIBS) $($(@F)_LIBS) $(INHERITED_RUN_PATH)

# Nothing refers to a module by name, so no archive would supply it.
BOOT_MODULES := $(call objects,$(addprefix liblam/boot/,batch.c settings.c slurm.c ssh.c))
$(foreach name,lamd lamboot lamgrow laminfo lamwipe mpirun recon, \
    $(eval $(name)_OBJECTS += $(BOOT_MODULES)))

# laminfo holds the whole library, so that it knows every module's parameters. mpirun asks it.
laminfo_OBJECTS += $(API_OBJECTS) $(LIBMPI_OBJECTS)

# The assembler reads these, so the compiler does not list them.
$(BUILD)/obj/tools/mpirun/profile/page.o: $(wildcard tools/mpirun/profile/page/*)

$(LIBTOOLS): $(call objects_under,tools/common)
	$(call say,AR) $(ARCHIVE)

$(TOOLS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $$(call objects_under,tools/$$*) $$($$*_OBJECTS) \
    $(LIBTOOLS) $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

$(BUILD)/bin/lamd: $(LAMD_OBJECTS) $(lamd_OBJECTS) $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

$(BUILD)/bin/mpiexec $(BUILD)/bin/lamexec: $(BUILD)/bin/mpirun
	$(call say,LN) ln -sf mpirun $@

$(WRAPPER_NAMES:%=$(BUILD)/bin/%): $(BUILD)/bin/mpicc
	$(call say,LN) ln -sf mpicc $@

all: $(addprefix $(BUILD)/bin/,lamd lamexec mpiexec $(TOOLS) $(WRAPPER_NAMES))

# ---- The auditor, which makes the dynamic loader choose Lamina

# It has no C library, so it takes none of the user's flags, which may ask for a sanitizer.
$(BUILD)/lib/lamina-auditor.so: $(wildcard lamd/exec/auditor/*.[ch]) liblam/util/system_call.h \
        $(FLAG_FILES)
	$(call say,CC) $(CC) -I. -D_GNU_SOURCE -std=c11 -Wall -Wextra $(filter -Werror,$(CFLAGS)) -O2 \
	    -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector -nostdlib -shared -Wl,-z,defs \
	    $(filter %.c,$^) -o $@

$(BUILD)/lib/lamina-auditor.supp: lamd/exec/auditor/valgrind.supp
	$(call say,CP) cp $< $@

all: $(BUILD)/lib/lamina-auditor.so $(BUILD)/lib/lamina-auditor.supp

# ---- The tracker, which tells --check of the heap's blocks

# It stands in front of any sanitizer's allocator, so it too takes none of the user's flags.
$(BUILD)/lib/lamina-tracker.so: lamd/exec/tracker/tracker.c liblam/protocol/tracker.h $(FLAG_FILES)
	$(call say,CC) $(CC) -I. -D_GNU_SOURCE -std=c11 -Wall -Wextra $(filter -Werror,$(CFLAGS)) -O2 \
	    -fPIC -fvisibility=hidden -fno-builtin -pthread -shared -Wl,-z,now $< -ldl -o $@

all: $(BUILD)/lib/lamina-tracker.so

# ---- Man pages and completion for bash

# Both come from --help, which a command prints from its table of flags. A page takes its summary
# from the first line of the command's main.c, and further sections from share/man.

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

ifneq ($(HELP2MAN),)
all: $(patsubst %,$(PAGES)/%.1,lamd mpiexec lamexec $(TOOLS) $(WRAPPER_NAMES))
endif

# Parallel debuggers find MPIR's symbols even in a stripped mpirun, and its types in any other.
mpirun_LIBS += '-Wl,--export-dynamic-symbol=MPIR_*'
$(BUILD)/obj/tools/mpirun/mpir.o: private LAM_CPPFLAGS += -g
