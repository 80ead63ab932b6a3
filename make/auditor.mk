# The auditor, which makes the dynamic loader choose Lamina. It has no C library, so it takes none
# of the user's flags, which may ask for a sanitizer or a profiler.

$(BUILD)/lib/lamina-auditor.so: lamd/exec/auditor/auditor.c lamd/exec/auditor/auditor.h
	$(call say,CC) $(CC) -I. -D_GNU_SOURCE -std=c11 -Wall -Wextra $(filter -Werror,$(CFLAGS)) -O2 \
	    -fPIC -ffreestanding -fno-stack-protector -nostdlib -shared -Wl,-z,defs $< -o $@

$(BUILD)/lib/lamina-auditor.supp: lamd/exec/auditor/valgrind.supp
	$(call say,CP) cp $< $@

all: $(BUILD)/lib/lamina-auditor.so $(BUILD)/lib/lamina-auditor.supp
