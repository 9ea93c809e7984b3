FUZZER := $(call objects,tests/fuzz)

# So that a change which breaks the fuzzer is noticed.
test-programs: $(FUZZER)

$(BUILD)/fuzzer: $(FUZZER) $(filter-out %/cli/main.o,$(PRODUCT))
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(FUZZER:.o=.d)
