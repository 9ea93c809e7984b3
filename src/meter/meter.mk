# The command and libptrac know counter events by the same names.
$(BUILD)/ptrace $(BUILD)/unit-tests: $(BUILD)/src/lib/events.o
$(BUILD)/src/meter/shell.o: src/meter/hook.bash src/meter/hook.zsh
-include $(BUILD)/src/lib/events.d
