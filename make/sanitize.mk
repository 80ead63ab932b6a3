# `make sanitize-address` and `make sanitize-thread` run the whole suite on a build with those
# sanitizers, as tests/harness/sanitizers.py describes. They take several times as long as
# `make check`, so CI leaves them out.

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
	@LAMINA_SANITIZER=$* $(MAKE) $(IN_PARALLEL) --no-print-directory test BUILD='$(BUILD)/$*' \
	    CFLAGS='-O1 -g $(SANITIZE_CFLAGS_$*)' LDFLAGS='$(LDFLAGS) $(SANITIZE_LDFLAGS_$*)'
