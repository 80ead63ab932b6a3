# Linters and type checks. A stamp per C file keeps a second run short.

SOURCE_FOLDERS := $(filter-out $(BUILD)/ build/,$(wildcard */)) .ci/
SOURCE_FILES = $(shell find $(SOURCE_FOLDERS) -type f ! -path '*/__pycache__/*')
C_FILES = $(filter %.c %.h,$(SOURCE_FILES))
scripts_for = $(shell awk '/^.!.*[\/ ]$(1)$$/ { print FILENAME } { nextfile }' $(SOURCE_FILES))
SHELL_FILES = $(call scripts_for,(ba)?sh) $(filter %.bash,$(SOURCE_FILES))
PYTHON_FILES = $(sort $(filter %.py,$(SOURCE_FILES)) $(call scripts_for,python3))

LINT_PARTS := lint-format lint-floors lint-shell lint-python lint-types lint-warnings lint-tidy \
    lint-calls
.PHONY: lint format $(LINT_PARTS)

# The -Werror build has a folder of its own. Like a user's it has no assertions, so it finds the
# variables that only they use. Its dependency files tell clang-tidy's stamps when a header changes.
lint:
	@make/install-packages build lint
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync \
	    MPICH_ABI=no BUILD='$(BUILD)/lint' CFLAGS='$(CFLAGS) -g0 -Werror' $(LINT_PARTS)

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-floors: all
	@$(PYTHON) make/check_floors.py $(BUILD)/obj $(C_FILES)

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@flake8 --max-line-length 100 $(PYTHON_FILES)

lint-types:
	@MYPYPATH=tests:bench mypy --strict --scripts-are-modules --cache-dir $(BUILD)/mypy --no-error-summary \
	    $(filter-out tests/%,$(PYTHON_FILES))

lint-warnings: test-programs

lint-calls: test-programs
	@make/list-uncalled $(LIBMPI) $(filter $(BUILD)/tests/%,$(MPI_PROGRAMS))

lint-tidy: $$(patsubst %.c,$(BUILD)/tidy/%.ok,$$(filter %.c,$$(C_FILES)))

# clang-tidy reads the assertions too.
$(BUILD)/tidy/%.ok: %.c .clang-tidy $$(or $$(filter $(BUILD)/$$*,$$(MPI_PROGRAMS)),$(BUILD)/obj/$$*.o)
	$(call say,TIDY) clang-tidy --quiet $< -- $(LAM_CPPFLAGS) -UNDEBUG -Itests/mpi -std=c11 \
	    -fno-caret-diagnostics && touch $@

# A file that the build links into nothing is compiled for the linters alone.
$(call objects_under,examples/rpi): $(RPI_HEADER)
$(BUILD)/obj/tests/apps/slabs.o: $(MPI_HEADER)
$(BUILD)/obj/tests/apps/slabs.o $(BUILD)/tidy/tests/apps/slabs.ok: private LAM_CPPFLAGS += \
    $(patsubst -I%,-isystem %,$(call includes_of,hdf5-mpich))
