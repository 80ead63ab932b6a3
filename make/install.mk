# The shipped text files, installation and packages. No path is compiled in, so installing is
# copying.

PREFIX ?= /usr/local
SHIPPED := $(BUILD)/etc/lam-bhost.def $(BUILD)/etc/hostfile.example

$(SHIPPED): $(BUILD)/etc/%: share/%
	$(call say,CP) cp $< $@

$(BUILD)/lib/pkgconfig/%.pc: share/%.pc.in $(FLAG_FILES)
	$(call say,GEN) sed -e 's/@VERSION@/$(VERSION)/' -e 's|@LINK_PATH@|$(LINK_PATH)|' $< >$@

# These are the names by which Debian's users ask for whichever MPI there is.
PKG_CONFIG_NAMES := $(patsubst %,$(BUILD)/lib/pkgconfig/%.pc,mpi mpi-c mpi-cxx)

$(PKG_CONFIG_NAMES): $(BUILD)/lib/pkgconfig/lamina.pc
	$(call say,LN) ln -sf $(<F) $@

$(BUILD)/lib/pkgconfig/mpi-fort.pc: $(BUILD)/lib/pkgconfig/lamina-fort.pc
	$(call say,LN) ln -sf $(<F) $@

MANUAL := $(patsubst %,$(BUILD)/share/doc/lamina/%,README.md CHANGELOG.md \
    $(wildcard docs/*.* examples/*.* examples/rpi/*.*))

$(MANUAL): $(BUILD)/share/doc/lamina/%: %
	@mkdir -p $(@D) && cp $< $@

all: $(SHIPPED) $(PKG_CONFIG_NAMES) $(if $(HAVE_FORTRAN),$(BUILD)/lib/pkgconfig/mpi-fort.pc) $(MANUAL)

# Through the environment, the shell sees the destination as one word whatever it holds.
.PHONY: install dist deb
install: export DESTINATION = $(DESTDIR)$(PREFIX)
install: all
	@make/install-tree '$(BUILD)' "$$DESTINATION"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=lamina-$(VERSION)/ --output=$(BUILD)/lamina-$(VERSION).tar.gz HEAD

deb: all
	@make/build-deb '$(BUILD)' $(VERSION)
