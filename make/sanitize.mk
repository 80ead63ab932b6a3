# `make sanitize-thread` and `make sanitize-address` run the MPI tests on a build with those
# sanitizers. They take several times as long as `make check`, so CI leaves them out.

SANITIZE_thread := -fsanitize=thread -Wno-tsan
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: sanitize sanitize-thread sanitize-address
sanitize:
	@$(MAKE) sanitize-address
	@$(MAKE) sanitize-thread

sanitize-thread sanitize-address: sanitize-%:
	@make/install-packages build check
	@$(MAKE) $(IN_PARALLEL) --no-print-directory test BUILD='$(BUILD)/$*' \
	    CFLAGS='-O1 -g $(SANITIZE_$*)' TESTS='tests/test_mpi.py $(TESTS)'
