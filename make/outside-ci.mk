# The targets that CI leaves out, as they take long or need large packages.

.PHONY: demo
demo:
	@make/install-packages build
	@$(MAKE) $(IN_PARALLEL) all
	@examples/demo '$(BUILD)'

# ---- More of the tests that `make check` samples

SOAK_ROUNDS ?= 1000
SOAK_SEED ?= 0
RANDOM_ROUNDS ?= $(SOAK_ROUNDS)

.PHONY: soak check-random check-ofi
soak:
	@SOAK_ROUNDS=$(SOAK_ROUNDS) SOAK_SEED=$(SOAK_SEED) \
	    $(MAKE) $(IN_PARALLEL) test TESTS='-v tests/soak/test_soak.py'
	@$(MAKE) check-random

check-random:
	@RANDOM_ROUNDS=$(RANDOM_ROUNDS) SOAK_SEED=$(SOAK_SEED) \
	    $(MAKE) $(IN_PARALLEL) test TESTS='tests/random $(TESTS)'

check-ofi:
	@make/install-packages build check
	@OFI_TESTS=all $(MAKE) $(IN_PARALLEL) test TESTS='tests/transports/test_ofi.py $(TESTS)'

# ---- On a real GPU. Both fail at once if there is none

.PHONY: check-gpu bench-gpu
check-gpu:
	@make/install-packages build check
	@$(MAKE) $(IN_TEST_BUILD) $(TEST_BUILD)/tests/gpu/present
	@$(TEST_BUILD)/tests/gpu/present
	@GPU_DRIVER=real $(MAKE) $(IN_PARALLEL) test TESTS='tests/gpu $(TESTS)'

bench-gpu: all $(BUILD)/tests/gpu/present $(BUILD)/bench/gpu
	@$(BUILD)/tests/gpu/present
	$(BUILD)/bin/mpirun -np 2 $(BUILD)/bench/gpu
	$(BUILD)/bin/mpirun -np 2 -ssi gpu_ipc 0 $(BUILD)/bench/gpu

# ---- The whole suite under sanitizers, as tests/harness/sanitizers.py describes

SANITIZE_CFLAGS_thread := -fsanitize=thread -Wno-tsan
SANITIZE_CFLAGS_address := -fsanitize=address,undefined -fno-omit-frame-pointer
# Beside libasan, GCC's libubsan obeys log_path only if its symbols are private.
SANITIZE_LDFLAGS_address := -static-libubsan -Wl,--exclude-libs,libubsan.a

.PHONY: sanitize sanitize-thread sanitize-address
sanitize:
	@$(MAKE) sanitize-address
	@$(MAKE) sanitize-thread

sanitize-thread sanitize-address: sanitize-%:
	@make/install-packages build check
	@LAMINA_SANITIZER=$* $(MAKE) $(WITH_ASSERTIONS) test BUILD='$(BUILD)/$*' \
	    CFLAGS='-O1 -g $(SANITIZE_CFLAGS_$*)' LDFLAGS='$(LDFLAGS) $(SANITIZE_LDFLAGS_$*)'

# ---- The MPI tests with each rank under an emulator. mpirun and the daemon are the native ones

CORE_TESTS := tests/mpi/test_mpi.py::test_program

.PHONY: check-valgrind check-aarch64
check-valgrind:
	@make/install-packages build check
	@LAMINA_EMULATOR='valgrind -q --fair-sched=yes --error-exitcode=9 --leak-check=full' \
	    $(MAKE) $(IN_PARALLEL) test TESTS="$(CORE_TESTS) $(TESTS)"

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
	    $(MAKE) $(WITH_ASSERTIONS) all mpi-programs BUILD=$(ARM) HELP2MAN= FC=false \
	    MPICH_ABI=no OPENMPI_ABI=no CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar EMULATOR='$(ARM_EMULATOR)' \
	    CPPFLAGS=-I$(ARM_ROOT)/usr/include/aarch64-linux-gnu LDFLAGS=-Wl,-rpath-link,$(ARM_PATH)
	@LAMINA_EMULATOR='$(ARM_EMULATOR)' LAMINA_PROGRAMS=$(ARM)/tests/mpi \
	    $(MAKE) $(IN_PARALLEL) test TESTS="$(CORE_TESTS) $(TESTS)"

# ---- Tests against others' software

GUEST := $(abspath $(TEST_BUILD))/guest
CONDA_APPS ?= $(abspath $(BUILD))/apps
CONDA_PYTHONS := $(CONDA_APPS)/default/bin/python $(CONDA_APPS)/mpich/bin/python

.PHONY: check-slurm check-gridengine check-nfs check-rdma check-apps check-pythons check-report

# The layouts in liblam/util/python.c, against each interpreter that PYTHONS names.
check-pythons:
	@$(MAKE) $(IN_TEST_BUILD) all
	$(PYTEST) tests/debugging/check_pythons.py $(TESTS)

# The page of mpirun --report in Chromium, in a network namespace that has only loopback.
check-report:
	@make/install-packages build check browser
	@$(MAKE) $(IN_TEST_BUILD) all $(TEST_BUILD)/tests/programs/imbalance
	unshare --net sh -c 'ip link set lo up && exec env "$$@"' - \
	    $(PYTEST) tests/debugging/check_report.py $(TESTS)

# A real Slurm on hosts in namespaces. It needs root.
check-slurm:
	@make/install-packages build check slurm
	@$(MAKE) $(IN_TEST_BUILD) all $(addprefix $(TEST_BUILD)/tests/programs/,launched misbehave unaware)
	$(PYTEST) tests/slurm/check_slurm.py $(TESTS)

# A real Grid Engine, likewise.
check-gridengine: $(TEST_BUILD)/gridengine/unpacked
	@make/install-packages build check gridengine
	@$(MAKE) $(IN_TEST_BUILD) all $(TEST_BUILD)/tests/programs/launched
	$(PYTEST) tests/gridengine/check_gridengine.py $(TESTS)

$(TEST_BUILD)/gridengine/unpacked: tests/gridengine/unpack
	$< $(@D) && touch $@

# A real NFS server with two clients, in an emulated guest that has Debian's kernel.
check-nfs:
	@make/install-packages build check guest nfs
	@$(MAKE) $(IN_TEST_BUILD) all $(GUEST)/initramfs $(TEST_BUILD)/tests/mpi/io/consistency
	$(PYTEST) tests/nfs/check_nfs.py $(TESTS)

# The ofi RPI on libfabric's verbs provider, over software RoCE in the same guest.
check-rdma:
	@make/install-packages build check guest rdma
	@$(MAKE) $(IN_TEST_BUILD) all $(GUEST)/initramfs mpi-programs
	$(PYTEST) tests/rdma/check_rdma.py $(TESTS)

$(GUEST)/initramfs: tests/guest/build tests/guest/init
	tests/guest/build $(@D)

# Packaged applications, on their own MPI and on Lamina. conda-forge's are skipped without micromamba.
check-apps:
	@make/install-packages build check apps
	@$(MAKE) $(IN_TEST_BUILD) all
	@$(if $(shell command -v micromamba),$(MAKE) $(CONDA_PYTHONS))
	CONDA_APPS='$(CONDA_APPS)' $(PYTEST) $(addprefix tests/apps/,test_sample.py check_debian.py \
	    check_conda.py check_restarts.py) $(TESTS)

$(CONDA_PYTHONS): $(CONDA_APPS)/%/bin/python:
	micromamba create -y -q -p $(CONDA_APPS)/$* -c conda-forge $(filter mpich,$*) mpi4py petsc4py \
	    fenics-dolfinx 'h5py=*=mpi_*'

# ---- The README and the quick start, followed by a new user in a clean Debian. It needs root

.PHONY: check-install
check-install:
	@make/install-packages stranger
	tests/installing/stranger '$(BUILD)/stranger'

# ---- A build without a warning on two other compilers

CONDA := $(abspath $(BUILD))/conda
STRICT_BUILD = $(IN_PARALLEL) --keep-going --output-sync CFLAGS='$(CFLAGS) -g0 -Werror' test-programs

.PHONY: check-compilers check-clang check-gcc-15
check-compilers:
	@$(MAKE) check-clang
	@$(MAKE) check-gcc-15

check-clang:
	@make/install-packages build compilers
	@$(MAKE) $(STRICT_BUILD) BUILD='$(BUILD)/clang' CC=clang

check-gcc-15: $(CONDA)/bin/gcc
	@PATH='$(CONDA)/bin':$$PATH $(MAKE) $(STRICT_BUILD) BUILD='$(BUILD)/gcc-15' CC=gcc

$(CONDA)/bin/gcc:
	micromamba create -y -q -p $(CONDA) -c conda-forge gcc=15 gfortran=15 pkg-config libevent \
	    libsodium libgcrypt-devel xxhash jansson readline libhwloc libxml2-devel elfutils zlib \
	    liblzma-devel cmocka

# ---- Each target of tests/fuzz under libFuzzer and the sanitizers

# What they learn stays in $(BUILD)/fuzz for the next run, and so does any input that breaks one.
FUZZ_SECONDS ?= 30
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
SANITIZE := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

rank_file_FUZZED := $(BUILD)/obj/tools/mpirun/rank_file.o
schema_FUZZED := $(filter-out %/main.o,$(call objects_under,tools/mpirun))
checkpoint_FUZZED := $(schema_FUZZED)
command_line_FUZZED := $(schema_FUZZED)
elf_FUZZED := $(BUILD)/obj/lamd/exec/linkage.o
texts_FUZZED := $(BUILD)/obj/tools/mpirun/pattern.o
mpi_texts_FUZZED := $(LIBMPI_ARCHIVE)
regions_FUZZED := $(LIBMPI_ARCHIVE)
tcp_FUZZED := $(filter-out %/tcp.o,$(call objects,rpi/tcp/*.c rpi/transport/*.c))
command_line_FUZZ_LDFLAGS := -Wl,--wrap=exit
# What asks the dynamic loader needs a whole daemon, and is not called.
elf_FUZZ_LDFLAGS := -Wl,--defsym=lam_capture_start=0
pmi_FUZZ_LDFLAGS := -Wl,--wrap=send
tcp_FUZZ_LDFLAGS := -Wl,--wrap=connect $(foreach name,__wrap_connect lam_endpoint_lose \
    lam_endpoint_return lam_transport_peek,-Xlinker --defsym=$(name)=never_called)
# A record must be this long to be decrypted in place.
tcp_FUZZ_FLAGS := -max_len=6000

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz:
	@make/install-packages build fuzz
	@$(MAKE) $(WITH_ASSERTIONS) --output-sync BUILD='$(BUILD)/fuzz' CC=clang \
	    CFLAGS='-O1 -g $(SANITIZE)' $(FUZZ_TARGETS:%=fuzz-%)

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $$($$*_FUZZED) $(LIBTOOLS) $(LIBLAM)
	$(call say,LD) $(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ -o $@ $(LAM_LIBS) $(mpirun_LIBS) \
	    $($*_FUZZ_LDFLAGS)

$(call objects,tests/fuzz/*.c): | $(API_STAMP)

# The fuzzers get the names of mpirun's flags from its source.
$(BUILD)/words.dict: tests/fuzz/words.dict $(wildcard tools/mpirun/*flags.c)
	@{ cat $<; grep -ohE '"--?[a-zA-Z][-a-zA-Z]*' $(filter %.c,$^) | sed 's/"\(.*\)/" \1 "/'; } > $@

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(BUILD)/tests/fuzz/% $(BUILD)/words.dict
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -len_control=0 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -close_fd_mask=3 -dict=$(BUILD)/words.dict -artifact_prefix=$(BUILD)/$*- $($*_FUZZ_FLAGS) \
	    $(BUILD)/corpus/$* share

# ---- The benchmarks of docs/performance.md

# Each part goes on if one before it has missed a bar. BENCH holds the arguments of bench/compare,
# and runs it alone. SWEEP holds those of bench/sweep.
.PHONY: bench bench-rows bench-sweep bench-growth bench-apps bench-hosts bench-ofi
bench: all
	@status=0; for part in rows $(if $(BENCH),,sweep growth apps); do \
	    $(MAKE) --no-print-directory bench-$$part || status=1; done; exit $$status

bench-rows: all $(BUILD)/bench/floor
	$(if $(BENCH),,$(BUILD)/bench/floor)
	$(PYTHON) bench/compare --prefix $(BUILD) $(BENCH)

bench-sweep: all
	@make/install-packages plots
	$(PYTHON) bench/sweep --prefix $(BUILD) --json $(BUILD)/sweep.json $(SWEEP); \
	    status=$$?; bench/plot $(BUILD)/sweep.json $(BUILD) && exit $$status

bench-growth: all $(BUILD)/bench/growth
	$(BUILD)/bin/mpirun -np 2 $(BUILD)/bench/growth
	$(PYTHON) bench/size --prefix $(BUILD) growth

bench-apps: all
	$(PYTHON) bench/apps --prefix $(BUILD)

bench-hosts: all $(BUILD)/bench/sockets
	@make/install-packages check
	$(PYTHON) bench/hosts --prefix $(BUILD)

bench-ofi: all $(BUILD)/bench/cases
	@make/install-packages fabric
	$(PYTHON) bench/fabric --prefix $(BUILD)
