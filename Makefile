# Builds Lamina into $(BUILD), which works in place. The other targets are in make/*.mk.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
ASSERTIONS ?= no
PYTHON ?= python3
PKG_CONFIG ?= pkg-config

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules

# `make V=1` shows each command in full.
say = $(if $(V),,@printf '  %-4s %s\n' $(1) $@;) mkdir -p $(@D);
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
CORES := $(shell nproc)
IN_PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))

include make/packages.mk

LAM_CPPFLAGS := -I. -I$(BUILD)/gen -I$(BUILD)/include -D_GNU_SOURCE -DLAM_VERSION='"$(VERSION)"' \
    $(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(TOOL_PACKAGES) 2>/dev/null))
LAM_CPPFLAGS += $(if $(filter yes,$(ASSERTIONS)),,-DNDEBUG)
LAM_CFLAGS := -std=c11 -Wall -Wextra -pthread -fPIC -fvisibility=hidden
LAM_LIBS := -pthread -Wl,--as-needed -ldl $(RUN_PATH) \
    $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)
COMPILE = $(CC) $(LAM_CPPFLAGS) $(CPPFLAGS) $(LAM_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

LIBLAM := $(BUILD)/obj/liblam.a

$(BUILD)/obj/%.o: %.c
	$(call say,CC) $(COMPILE)

$(LIBLAM): $(call objects,liblam/*.c liblam/*/*.c)
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $^

.PHONY: all clean
all: $(LIBLAM)

# The commands link the library's modules, so its rules come first.
-include make/library.mk
include $(filter-out make/library.mk make/packages.mk,$(sort $(wildcard make/*.mk)))

clean:
	rm -rf $(BUILD)

-include $(shell find $(addprefix $(BUILD)/,obj tests examples bench) -name '*.d' 2>/dev/null)
