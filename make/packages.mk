# Finds out what this machine and its compilers offer, and sums that up at the end of a build.

PACKAGES := libevent_core libsodium libgcrypt libxxhash
TOOL_PACKAGES := jansson readline

libraries_of = $(shell $(PKG_CONFIG) --libs $(1) 2>/dev/null)
includes_of = $(shell $(PKG_CONFIG) --cflags-only-I $(1) 2>/dev/null)

# $(call has_header,HEADER,MORE FLAGS) is empty unless the compiler can read the header.
has_header = $(shell $(CC) $(2) $(CPPFLAGS) $(CFLAGS) -M -include $(1) -x c /dev/null \
    >/dev/null 2>&1 && echo yes)

# ---- What Lamina cannot do without

# These goals install what is missing, or compile nothing.
ifneq ($(filter-out check check-% clean demo dist format fuzz lint sanitize sanitize-%, \
    $(or $(MAKECMDGOALS),all)),)
ADVICE := On Debian or Ubuntu, make/install-packages build installs what Lamina needs

# The auditor needs glibc's dynamic loader, and only glibc has this header.
ifeq ($(call has_header,gnu/libc-version.h),)
ifeq ($(call has_header,stdio.h),)
$(error '$(strip $(CC) $(CPPFLAGS) $(CFLAGS))' cannot compile a C file. $(ADVICE))
endif
$(error Lamina needs glibc, but $(CC) compiles for another C library)
endif

MISSING := $(shell for name in $(PACKAGES) $(TOOL_PACKAGES); do \
    $(PKG_CONFIG) --exists $$name || echo $$name; done)
ifneq ($(MISSING),)
$(error $(PKG_CONFIG) cannot find $(MISSING). $(ADVICE). \
    For libraries in a prefix of your own, set PKG_CONFIG_PATH)
endif
endif

# ---- What is optional

# $(call optional,PACKAGE,LEAST VERSION,HEADER) is the package's name if it can be used. A compiler
# with a system root of its own, as conda's has, does not see all that pkg-config finds.
optional = $(and $(shell $(PKG_CONFIG) --atleast-version=$(2) $(1) 2>/dev/null && echo yes), \
    $(call has_header,$(3),$(call includes_of,$(1))),$(1))
HWLOC := $(call optional,hwloc,2.1,hwloc.h)
LIBDW := $(call optional,libdw,0,elfutils/libdwfl.h)
LIBFABRIC := $(call optional,libfabric,1.9,rdma/fabric.h)
PMIX := $(call optional,pmix,3,pmix.h)
HAVE_FORTRAN := $(shell $(FC) -fallow-argument-mismatch -fsyntax-only -x f95 /dev/null \
    2>/dev/null && echo yes)

# A command that was built for another machine cannot be asked for its --help.
HELP2MAN := $(shell command -v help2man)

PACKAGE_CPPFLAGS := $(call includes_of,$(PACKAGES) $(TOOL_PACKAGES) $(HWLOC) $(LIBDW) $(LIBFABRIC)) \
    $(if $(HWLOC),-DLAM_HAVE_HWLOC) $(if $(LIBDW),-DLAM_HAVE_LIBDW) \
    $(if $(LIBFABRIC),-DLAM_HAVE_LIBFABRIC) $(if $(PMIX),-DLAM_HAVE_PMIX) -DLAM_FC='"$(FC)"'

ifneq ($(HAVE_FORTRAN),)
PACKAGE_CPPFLAGS += -DLAM_HAVE_FORTRAN \
    -DLAM_FC_VERSION=$(firstword $(subst ., ,$(shell $(FC) -dumpversion)))
endif

# Only the headers of libpmix are used here: ranks load it on demand.
ifneq ($(PMIX),)
PMIX_CPPFLAGS := -DLAM_PMIX_LIBDIR='"$(shell $(PKG_CONFIG) --variable=libdir pmix)"' \
    $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(call includes_of,pmix)))
endif

# Intel's Skylake family does not cache the decoding of a jump that touches a 32-byte boundary. The
# fast paths are mostly jumps, and are a sixth faster if the assembler keeps them off it.
ALIGN_JUMPS := -Wa,-mbranches-within-32B-boundaries
ALIGN_JUMPS := \
    $(shell $(CC) $(ALIGN_JUMPS) -c -x c /dev/null -o /dev/null 2>/dev/null && echo $(ALIGN_JUMPS))

FOUND := $(strip $(HWLOC) $(LIBDW) $(LIBFABRIC) $(PMIX) $(if $(HAVE_FORTRAN),Fortran) \
    $(if $(filter yes,$(ASSERTIONS)),assertions))

# $(call lacks,FOUND,PACKAGE,CONSEQUENCE)
lacks = $(if $(1),,echo '  Without $(2): $(3).';)
PRINT_SUMMARY = echo 'Built Lamina $(VERSION) in $(BUILD). Optional parts: $(or $(FOUND),none).'; \
    $(call lacks,$(HAVE_FORTRAN),gfortran 10 or later,no Fortran) \
    $(call lacks,$(HWLOC),hwloc,ranks are placed without knowledge of cores and sockets) \
    $(call lacks,$(LIBDW),libdw,reports have no source lines or stacks) \
    $(call lacks,$(LIBFABRIC),libfabric,no ofi transport) \
    $(call lacks,$(PMIX),libpmix,no srun --mpi=pmix) \
    $(call lacks,$(HELP2MAN),help2man,no man pages)

# ---- Where the libraries are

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
PACKAGE_CPPFLAGS += -DLAM_LINK_PATH='"$(LINK_PATH)"'
