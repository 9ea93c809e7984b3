all: $(BUILD)/ptrac-auto.o
INSTALLED_LIBRARIES += $(BUILD)/ptrac-auto.o

# The archive's one object has its inner names made local, so this is made from the same parts.
$(BUILD)/ptrac-auto.o: $(BUILD)/lib/src/lib/auto.o $(BUILD)/libptrac.a
	$(LD) -r -o $@ $< $(LIB_OBJECTS)
	$(OBJCOPY) --wildcard -G 'ptrac_*' -G '__cyg_profile_func_*' $@
