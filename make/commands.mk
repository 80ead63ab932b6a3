# lamd, and one command for each folder of tools/. For a command NAME, NAME_OBJECTS adds objects
# and NAME_LIBS adds libraries.

TOOLS := $(filter-out common,$(notdir $(patsubst %/,%,$(sort $(dir $(wildcard tools/*/*.c))))))
ifneq ($(LIBDW),)
LAM_CPPFLAGS += -DLAM_HAVE_LIBDW $(shell $(PKG_CONFIG) --cflags libdw)
lamtrace_LIBS += $(shell $(PKG_CONFIG) --libs libdw)
else
TOOLS := $(filter-out lamtrace,$(TOOLS))
endif
mpitask_LIBS += $(shell $(PKG_CONFIG) --libs jansson 2>/dev/null)
mpimsg_LIBS += $(mpitask_LIBS)
lamsh_LIBS += $(shell $(PKG_CONFIG) --libs readline 2>/dev/null)

LIBTOOLS := $(BUILD)/obj/libtools.a
LINK_COMMAND = $(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(LAM_LIBS) $($(@F)_LIBS) $(INHERITED_RUN_PATH)

# Nothing refers to a module by name, so no archive would supply it.
BOOT_MODULES := $(call objects,liblam/boot/settings.c liblam/boot/slurm.c liblam/boot/ssh.c)

# These two know every parameter: mpirun refuses a misspelt one before it launches anything.
LIBMPI_MODULES := $(call objects,$(shell grep -l LAM_SSI_REGISTER /dev/null \
    $(LIBMPI_OBJECTS:$(BUILD)/obj/%.o=%.c)))
LIBMPI_ARCHIVE := $(BUILD)/obj/libmpi.a
mpirun_OBJECTS += $(BOOT_MODULES) $(LIBMPI_MODULES) $(LIBMPI_ARCHIVE)
laminfo_OBJECTS += $(BOOT_MODULES) $(LIBMPI_MODULES) $(LIBMPI_ARCHIVE)
$(foreach name,lamd lamboot lamgrow lamwipe recon,$(eval $(name)_OBJECTS += $(BOOT_MODULES)))

ifneq ($(HWLOC),)
LAM_CPPFLAGS += -DLAM_HAVE_HWLOC $(shell $(PKG_CONFIG) --cflags hwloc)
lamd_LIBS += $(shell $(PKG_CONFIG) --libs hwloc)
endif

$(LIBTOOLS): $(call objects,tools/common/*/*.c)
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $^

$(LIBMPI_ARCHIVE): $(LIBMPI_OBJECTS)
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $^

$(TOOLS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $$(call objects,tools/$$*/*.c) $$($$*_OBJECTS) \
    $(LIBTOOLS) $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

$(BUILD)/bin/lamd: $(call objects,lamd/*.c lamd/*/*.c) $(lamd_OBJECTS) $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

$(BUILD)/bin/mpiexec $(BUILD)/bin/lamexec: $(BUILD)/bin/mpirun
	$(call say,LN) ln -sf mpirun $@

$(BUILD)/obj/tools/mpicc/main.o $(BUILD)/tidy/tools/mpicc/main.ok: private LAM_CPPFLAGS += \
    -DLAM_LINK_PATH='"$(LINK_PATH)"'

# Other names of mpicc. fortran.mk adds its own.
WRAPPER_NAMES := mpicxx mpic++ mpiCC

all: $(addprefix $(BUILD)/bin/,lamd lamexec mpiexec $(TOOLS))

# A rank that calls the runtime with no MPI above it. It lies one folder deep, as commands do.
$(BUILD)/tests/probe: $(BUILD)/obj/tests/probe.o $(LIBLAM)
	$(call say,LD) $(LINK_COMMAND)

test-programs: $(BUILD)/tests/probe
$(BUILD)/tests/unit/shares: $(BUILD)/obj/lamd/cpus/shares.o
$(BUILD)/tests/unit/deadlock: $(call objects,tools/common/format/rank_set.c \
    $(addprefix tools/common/deadlock/,proof.c hints.c report.c))
