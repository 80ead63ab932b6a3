# Builds Lamina into $(BUILD), which works in place. docs/contributing.md lists the other targets.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
FFLAGS ?= -O2 -g
PYTHON ?= python3
PKG_CONFIG ?= pkg-config
ifeq ($(origin FC),default)
FC := gfortran
endif

# Only the command line sets this. Without it, the tests' builds alone have assertions.
ASSERTIONS :=
ifneq ($(filter-out yes no,$(ASSERTIONS)),)
$(error ASSERTIONS is '$(ASSERTIONS)', but must be yes or no)
endif

.DEFAULT_GOAL := all
.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules

# `make V=1` shows each command in full.
say = $(if $(V),,@printf '  %-4s %s\n' $(1) $@;) mkdir -p $(@D);

# $(call objects,PATTERNS) are those of the C files that match. The other two search to any depth.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
files_under = $(foreach path,$(wildcard $(1:=/*)),$(path) $(call files_under,$(path)))
objects_under = $(call objects,$(filter %.c,$(call files_under,$(1))))

# The options for a make that a recipe starts.
CORES := $(shell nproc)
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))

# The build keeps the value of each of these variables in a file, which it rewrites only when the
# value changes. Whatever is compiled depends on those files.
USER_FLAGS := CC CPPFLAGS CFLAGS LDFLAGS FC FFLAGS
OWN_FLAGS := LAM_CPPFLAGS LAM_CFLAGS LAM_LIBS PMIX_CPPFLAGS
FLAG_FILES := $(addprefix $(BUILD)/flags/,$(USER_FLAGS) $(OWN_FLAGS))
last_value = $(strip $(file <$(BUILD)/flags/$(1)))

# `make CC=clang && make install` installs what clang has built.
ifneq ($(and $(filter install deb,$(MAKECMDGOALS)),$(wildcard $(BUILD)/flags/CC)),)
$(foreach name,$(USER_FLAGS),$(eval $(name) := $$(call last_value,$(name))))
endif

include make/packages.mk
include libmpi/abi/table.mk

LAM_CPPFLAGS := -I. -I$(BUILD)/gen -I$(BUILD)/include -Ilibmpi/abi/$(OWN_ABI) -D_GNU_SOURCE \
    -DLAM_VERSION='"$(VERSION)"' $(PACKAGE_CPPFLAGS) $(if $(filter yes,$(ASSERTIONS)),,-DNDEBUG)
LAM_CFLAGS := -std=c11 -Wall -Wextra -pthread -fPIC -fvisibility=hidden $(ALIGN_JUMPS)
LAM_LIBS := -pthread -Wl,--as-needed -ldl $(RUN_PATH) $(call libraries_of,$(PACKAGES))
COMPILE = $(CC) $(LAM_CPPFLAGS) $(CPPFLAGS) $(LAM_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
ARCHIVE = rm -f $@ && $(AR) rcs $@ $^

define keep_value
$(BUILD)/flags/$(1): export VALUE := $$(strip $$($(1)))
ifneq ($$(call last_value,$(1)),$$(strip $$($(1))))
$(BUILD)/flags/$(1): FORCE
endif
endef
$(foreach name,$(USER_FLAGS) $(OWN_FLAGS),$(eval $(call keep_value,$(name))))

$(FLAG_FILES):
	@mkdir -p $(@D) && printf '%s\n' "$$VALUE" >$@

$(BUILD)/obj/%.o: %.c $(FLAG_FILES)
	$(call say,CC) $(COMPILE)

$(BUILD)/obj/gen/%.o: $(BUILD)/gen/%.c $(FLAG_FILES)
	$(call say,CC) $(COMPILE)

# Each file may use the variables of those before it.
include make/libraries.mk
include make/abis.mk
include make/commands.mk
include make/install.mk
include make/tests.mk
include make/lint.mk
include make/outside-ci.mk

all:
	@$(PRINT_SUMMARY)

clean:
	rm -rf $(BUILD)

-include $(shell find $(addprefix $(BUILD)/,obj tests examples bench) -name '*.d' 2>/dev/null)
