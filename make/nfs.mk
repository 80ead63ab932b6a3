# `make check-nfs` runs the file tests on a real NFS server with two clients, in an emulated guest
# that has Debian's kernel. It takes minutes, so CI leaves it out.

NFS_GUEST := $(abspath $(BUILD))/guest

.PHONY: check-nfs
check-nfs:
	@make/install-packages build check nfs
	@$(MAKE) $(IN_PARALLEL) all $(NFS_GUEST)/initramfs \
	    $(BUILD)/tests/mpi/io/consistency
	LAMINA_BUILD='$(abspath $(BUILD))' $(TEST_PYTHON) -m pytest tests/nfs/check_nfs.py $(TESTS)

$(NFS_GUEST)/initramfs: tests/nfs/build-guest tests/nfs/init
	tests/nfs/build-guest $(@D)
