# The libraries of other MPIs' ABIs, which libmpi/abi/table.mk lists. For each, libmpi/ and the
# Fortran functions are compiled again, and linked with the same rpi/ and liblam/.

# In these, $(1) is the ABI's name.
abi_flags = -iquote $(BUILD)/$(1)/gen -iquote $(BUILD)/$(1)/include -iquote libmpi/abi/$(1)
abi_header = $(BUILD)/$(1)/include/mpi.h
abi_objects = $(patsubst $(BUILD)/obj/%,$(BUILD)/obj/$(1)/%,$(2))
abi_files = $(addprefix $(BUILD)/lib/lamina-$(1)/,$($(1).$(2)) $(if $(filter c,$(2)),libmpi.so))
abi_library = $(firstword $(call abi_files,$(1),$(2)))
abi_aliases = $(filter-out $(call abi_library,$(1),$(2)),$(call abi_files,$(1),$(2)))
abi_cxx_objects = $(call objects_under,libmpi/abi/$(1)/cxx)
abi_programs = $(addprefix $(BUILD)/$(1)/,$(ABI_TESTS))

# Debuggers get the lines of these libraries but not their variables, which saves a fifth of the time.
LINES_ONLY := $(if $(filter -g,$(CFLAGS)),$(if $(filter -g0,$(CFLAGS)),,-g1))

# The generated boundary is the largest part of each ABI's build, Lamina's own too. That of the
# chapters with no fast path takes little over half the time at -O1.
SLOW_CHAPTERS := attr datatype dynamic error group info io session tool topo
ifneq ($(filter -O2 -O3,$(lastword $(filter -O%,$(CFLAGS)))),)
$(addprefix %/gen/api/,$(addsuffix .o,$(SLOW_CHAPTERS))): override CFLAGS += -O1
endif

ABI_C_OBJECTS := $(API_OBJECTS) $(filter $(BUILD)/obj/libmpi/%,$(LIBMPI_OBJECTS))
# The functions that Fortran calls are C, and so need no Fortran compiler.
ABI_FORTRAN_OBJECTS := $(BUILD)/obj/gen/fortran/entries.o $(call objects,libmpifort/*.c)
ABI_DESCRIPTOR_OBJECTS := $(BUILD)/obj/gen/fortran/f08_entries.o $(call objects_under,libmpifort/f08)
abi_fortran_objects = $(call abi_objects,$(1),$(ABI_FORTRAN_OBJECTS) \
    $(if $($(1).descriptors),$(ABI_DESCRIPTOR_OBJECTS)))
ABI_TESTS := $(basename $(filter-out tests/mpi/armci/%,$(wildcard tests/mpi/*.c tests/mpi/*/*.c))) \
    $(addprefix tests/gpu/,messages collectives datatypes windows files)

define abi_rules
$(call abi_header,$(1)) $(addprefix $(BUILD)/$(1)/gen/api/,definitions.h handle_names.h): \
    $(API_STAMP) ;

$(call abi_objects,$(1),$(ABI_C_OBJECTS)) $(call abi_fortran_objects,$(1)) \
    $(call objects_under,libmpi/abi/$(1) libmpifort/abi/$(1)): | $(API_STAMP)

$(BUILD)/obj/$(1)/%.o $(foreach tree,obj tidy,$(BUILD)/$(tree)/libmpi/abi/$(1)/% \
    $(BUILD)/$(tree)/libmpifort/abi/$(1)/%): private LAM_CPPFLAGS += $(call abi_flags,$(1))

$(BUILD)/obj/$(1)/%.o: %.c $(FLAG_FILES)
	$$(call say,CC) $$(COMPILE) $(LINES_ONLY)

$(BUILD)/obj/$(1)/gen/%.o: $(BUILD)/gen/%.c $(FLAG_FILES)
	$$(call say,CC) $$(COMPILE) $(LINES_ONLY)

$(call abi_library,$(1),c): $(call abi_objects,$(1),$(ABI_C_OBJECTS)) \
        $(filter-out $(call abi_cxx_objects,$(1)),$(call objects_under,libmpi/abi/$(1))) \
        $(wildcard libmpi/abi/$(1)/*.ld) $(filter-out $(ABI_C_OBJECTS),$(LIBMPI_OBJECTS)) $(LIBLAM)
	$$(call say,LD) $$(LINK_LIBMPI)

$(call abi_library,$(1),fortran): $(call abi_fortran_objects,$(1)) \
        $(call objects_under,libmpifort/abi/$(1)) $(wildcard libmpifort/abi/$(1)/*.ld) \
        $(if $(HAVE_FORTRAN),$(UNIT_OF)) | $(call abi_library,$(1),c)
	$$(call say,LD) $$(LINK_LIBMPIFORT) $(call abi_library,$(1),c)

# Any other name of a library is a library that needs the real one, so that a process which asks for
# both names still has one MPI. Each ABI has libmpi.so among them, for dlopen(). All are empty but C++'s.
$(call abi_files,$(1),cxx): $(call abi_cxx_objects,$(1))
$(call abi_aliases,$(1),c): $(call abi_library,$(1),c)
$(call abi_aliases,$(1),fortran): $(call abi_library,$(1),fortran)
$(call abi_aliases,$(1),c) $(call abi_aliases,$(1),fortran):
	$$(call say,LD) $$(LINK_ALIAS)

# The MPI tests again, linked as the other MPI's wrapper would: nothing tells them where the library is.
$(call abi_programs,$(1)): $(BUILD)/$(1)/%: %.c $(call abi_header,$(1)) $(FLAG_FILES) \
        | $(call abi_library,$(1),c)
	$$(call say,MPI) $$(call BUILD_ABI_TEST,$(1))

ifeq ($($(1).wanted),yes)
all: $(call abi_files,$(1),c) $(call abi_files,$(1),fortran)
test-programs: $(call abi_programs,$(1))
endif

-include $(wildcard $(addsuffix .d,$(call abi_programs,$(1))))
endef

LINK_ALIAS = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-rpath,'$$ORIGIN' \
    -Wl,-z,nodelete -Wl,--no-as-needed $^ -o $@
BUILD_ABI_TEST = $(CC) -I$(BUILD)/$(1)/include -I$(BUILD)/include -I. -Itests/mpi -D_GNU_SOURCE \
    -std=c11 -Wall -Wextra -pthread $(CFLAGS) -O0 -g0 -MMD -MP -MF $@.d $< -o $@ $(LDFLAGS) \
    $(call abi_library,$(1),c) -lm

$(foreach abi,$(OTHER_ABIS),$(eval $(call abi_rules,$(abi))))
