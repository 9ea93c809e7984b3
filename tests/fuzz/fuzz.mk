FUZZER := $(call objects,tests/fuzz)

$(BUILD)/fuzzer: $(FUZZER) $(filter-out %/cli/main.o,$(PRODUCT))
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(FUZZER:.o=.d)
