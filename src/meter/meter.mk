$(BUILD)/src/meter/shell.o: src/meter/hook.bash src/meter/hook.zsh
