# The shipped text files, and installation. No path is compiled in, so installing is copying.

PREFIX ?= /usr/local
SHIPPED := $(BUILD)/etc/lam-bhost.def $(BUILD)/etc/hostfile.example

$(SHIPPED): $(BUILD)/etc/%: share/%
	$(call say,CP) cp $< $@

all: $(SHIPPED)

# Through the environment, the shell sees the destination as one word whatever it holds.
.PHONY: install
install: export DESTINATION = $(DESTDIR)$(PREFIX)
install: all
	@make/install-tree '$(BUILD)' "$$DESTINATION"
