$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/fuzzer.o $(filter-out %/cli/main.o,$(PRODUCT))
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(BUILD)/tests/fuzz/fuzzer.d
