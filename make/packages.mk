# Finds the libraries that Lamina uses, and has what we link remember where they are.

PACKAGES := libevent_core libsodium libxxhash
TOOL_PACKAGES := jansson readline

# These goals install what is missing, or need no library.
ifneq ($(filter-out check clean demo format fuzz lint,$(or $(MAKECMDGOALS),all)),)
MISSING := $(shell for name in $(PACKAGES) $(TOOL_PACKAGES); do \
    $(PKG_CONFIG) --exists $$name || echo $$name; done)
ifneq ($(MISSING),)
$(error $(PKG_CONFIG) cannot find $(MISSING). On Debian or Ubuntu, make/install-packages build \
    installs what Lamina needs. For libraries in a prefix of your own, set PKG_CONFIG_PATH)
endif
endif

# $(call optional,PACKAGE,LEAST VERSION,HEADER) is the package's name if it can be used. A compiler
# with a system root of its own, as conda's has, does not see all that pkg-config finds.
optional = $(shell $(PKG_CONFIG) --atleast-version=$(2) $(1) 2>/dev/null && \
    $(CC) $$($(PKG_CONFIG) --cflags $(1)) $(CPPFLAGS) $(CFLAGS) -M -include $(3) -x c /dev/null \
    >/dev/null 2>&1 && echo $(1))
HWLOC := $(call optional,hwloc,2.1,hwloc.h)
LIBDW := $(call optional,libdw,0,elfutils/libdwfl.h)
LIBFABRIC := $(call optional,libfabric,1.9,rdma/fabric.h)
PMIX := $(call optional,pmix,3,pmix.h)

# A daemon that ssh starts has no LD_LIBRARY_PATH, so each folder that the loader does not search
# goes into a run path. liblam/rank/pmi_x.c has its own way to libpmix.
SYSTEM_FOLDERS := $(wildcard $(foreach top,/lib /usr/lib,$(top) $(top)64 $(top)/*-linux-*))
OWN_FOLDERS := $(filter-out $(SYSTEM_FOLDERS),$(abspath $(patsubst -L%,%, \
    $(shell PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 $(PKG_CONFIG) --libs-only-L $(PACKAGES) $(TOOL_PACKAGES) \
    $(HWLOC) $(LIBDW) $(LIBFABRIC) 2>/dev/null))))

# A library's is a DT_RUNPATH, so that LD_LIBRARY_PATH can choose another libfabric or libpmix.
# A command's is a DT_RPATH, which also serves what its libraries need, as libdw needs libelf.
ifneq ($(OWN_FOLDERS),)
RUN_PATH := $(OWN_FOLDERS:%=-Xlinker -rpath=%) -Wl,--enable-new-dtags
INHERITED_RUN_PATH := -Wl,--disable-new-dtags
endif

# Users' links need the folders too. A linker with a system root of its own, as conda's has, looks
# for a library's run path only under that root.
LINK_PATH := $(OWN_FOLDERS:%=-Wl,-rpath-link,%)
