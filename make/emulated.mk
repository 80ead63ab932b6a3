# The MPI tests with each rank under an emulator: `make check-valgrind`, and `make check-aarch64`,
# which cross-builds everything. mpirun and the daemon are the native ones. CI leaves both out.

CORE_TESTS := tests/mpi/test_mpi.py::test_program

.PHONY: check-valgrind check-aarch64
check-valgrind:
	@make/install-packages build check
	@LAMINA_EMULATOR='valgrind -q --fair-sched=yes --error-exitcode=9 --leak-check=full' \
	    $(MAKE) $(IN_PARALLEL) --no-print-directory test TESTS="$(CORE_TESTS) $(TESTS)"

ARM := $(abspath $(BUILD))/aarch64
ARM_ROOT := $(ARM)/debian
ARM_PATH := $(ARM_ROOT)/usr/lib/aarch64-linux-gnu:$(ARM_ROOT)/lib/aarch64-linux-gnu
ARM_EMULATOR := qemu-aarch64 -L /usr/aarch64-linux-gnu -U LD_AUDIT -E LD_LIBRARY_PATH=$(ARM_PATH)

$(ARM_ROOT)/unpacked:
	make/unpack-arm64 $(@D) && touch $@

check-aarch64: $(ARM_ROOT)/unpacked
	@make/install-packages build check aarch64
	@PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) \
	    PKG_CONFIG_LIBDIR=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
	    $(MAKE) $(IN_PARALLEL) --no-print-directory all mpi-programs BUILD=$(ARM) HELP2MAN= FC=false \
	    MPICH_ABI=no CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar EMULATOR='$(ARM_EMULATOR)' \
	    CPPFLAGS=-I$(ARM_ROOT)/usr/include/aarch64-linux-gnu LDFLAGS=-Wl,-rpath-link,$(ARM_PATH)
	@LAMINA_EMULATOR='$(ARM_EMULATOR)' LAMINA_PROGRAMS=$(ARM)/tests/mpi \
	    $(MAKE) $(IN_PARALLEL) --no-print-directory test TESTS="$(CORE_TESTS) $(TESTS)"
