# Linters and type checks. A stamp per C file keeps a second run short.

SOURCE_FOLDERS := $(wildcard .ci bench examples lamd lib* make rpi share tests tools)
SOURCE_FILES := $(shell find $(SOURCE_FOLDERS) -type f ! -path '*/__pycache__/*')
C_FILES := $(filter %.c %.h,$(SOURCE_FILES))
C_STEMS := $(basename $(filter %.c,$(C_FILES)))
scripts_for = $(shell awk '/^.!.*[\/ ]$(1)$$/ { print FILENAME } { nextfile }' $(SOURCE_FILES))
SHELL_FILES = $(call scripts_for,(ba)?sh) $(filter %.bash,$(SOURCE_FILES))
PYTHON_FILES = $(sort $(filter %.py,$(SOURCE_FILES)) $(call scripts_for,python3))

LINT_PARTS := lint-format lint-floors lint-names lint-shell lint-python lint-types lint-warnings \
    lint-tidy lint-calls
.PHONY: lint format $(LINT_PARTS)

# The -Werror build has a folder of its own. Like a user's it has no assertions, so it finds the
# variables that only they use. To save time, it has one ABI and does not optimise the test programs.
lint:
	@make/install-packages build lint
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync BUILD='$(BUILD)/lint' MPICH_ABI=no OPENMPI_ABI=no \
	    CFLAGS='$(CFLAGS) -g0 -Werror' PROGRAM_CFLAGS=-O0 $(LINT_PARTS)

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-floors: all
	@$(PYTHON) make/check_floors.py $(BUILD)/obj $(C_FILES)

lint-names: all
	@$(PYTHON) -B make/check_names.py $(BUILD)/obj $(C_FILES)

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@flake8 --max-line-length 100 $(PYTHON_FILES)

lint-types:
	@MYPYPATH=tests:bench mypy --strict --scripts-are-modules --cache-dir $(BUILD)/mypy --no-error-summary \
	    $(filter-out tests/%,$(PYTHON_FILES))

# $(call compiled,STEM) is the program or the object that STEM.c becomes.
compiled = $(or $(filter $(BUILD)/$(1),$(MPI_PROGRAMS)),$(BUILD)/obj/$(1).o)

lint-warnings: all $(foreach stem,$(C_STEMS),$(call compiled,$(stem)))

lint-calls: mpi-programs
	@make/list-uncalled $(LIBMPI) $(filter $(BUILD)/tests/%,$(MPI_PROGRAMS))

lint-tidy: $(C_STEMS:%=$(BUILD)/tidy/%.ok)

# clang-tidy reads the assertions too. What the file becomes is made anew when a header changes.
$(BUILD)/tidy/%.ok: %.c .clang-tidy $$(call compiled,$$*)
	$(call say,TIDY) clang-tidy --quiet $< -- $(LAM_CPPFLAGS) -UNDEBUG -Itests/mpi -std=c11 \
	    -Wall -Wextra -fno-caret-diagnostics && touch $@

system_includes_of = $(patsubst -I%,-isystem %,$(call includes_of,$(1)))

# A file that the build links into nothing is compiled for the linters alone.
$(call objects_under,examples/rpi): $(RPI_HEADER)
$(BUILD)/obj/tests/apps/slabs.o: $(MPI_HEADER)
$(BUILD)/obj/tests/apps/slabs.o $(BUILD)/tidy/tests/apps/slabs.ok: private LAM_CPPFLAGS += \
    $(call system_includes_of,hdf5-mpich)

# The tests compile these with the other MPI's wrapper, so the linters read that MPI's header.
for_header_of = $(BUILD)/obj/tests/compatibility/$(1)/% $(BUILD)/tidy/tests/compatibility/$(1)/%
$(call for_header_of,mpich): private LAM_CPPFLAGS = -D_GNU_SOURCE -Itests/mpi \
    $(call system_includes_of,mpich)
$(call for_header_of,openmpi): private LAM_CPPFLAGS = -D_GNU_SOURCE -Itests/mpi \
    $(call system_includes_of,ompi-c)
