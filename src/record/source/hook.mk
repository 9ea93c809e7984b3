HOOK := $(BUILD)/src/record/source/hook.bpf.o

$(HOOK): src/record/source/hook.bpf.c
	@mkdir -p $(@D)
	$(BPF_CC) -target bpf -O2 -g -Wall -Wextra -Wno-missing-field-initializers $(if $(WERROR),-Werror) \
	    -I. -I/usr/include/$(shell $(CC) -print-multiarch) -MMD -MP -c -o $@ $<

$(BUILD)/src/record/source/bpf.o: $(HOOK)
-include $(HOOK:.o=.d)
