# libptrac runs inside other people's programs, so it gets neither our libraries nor a sanitizer.
VERSION := $(shell sed -n 's/.*PTRACE_VERSION "\(.*\)"/\1/p' src/base/version.h)
BINDIR ?= $(PREFIX)/bin
OBJCOPY ?= objcopy
LIB_CFLAGS = $(filter-out -fsanitize=% -flto%,$(CFLAGS)) -fPIC
LIB_SOURCES := $(filter-out %/auto.c,$(wildcard src/lib/*.c)) $(wildcard src/shared/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/lib/%.o)
library_files = $(addprefix $(BUILD)/lib$(1),.a .so .so.1)

all: $(call library_files,ptrac)
test-programs: $(BUILD)/examples/phases

$(BUILD)/lib/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(LIB_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/src/lib/spawn.o: $(BUILD)/lib/installed.h
$(BUILD)/lib/src/lib/spawn.o: LIB_CFLAGS += -include $(BUILD)/lib/installed.h

# Rewritten only when the path changes, as with `make install PREFIX=...` after a plain `make`.
$(BUILD)/lib/installed.h: FORCE
	@mkdir -p $(@D)
	@echo '#define INSTALLED_RECORDER "$(BINDIR)/ptrace"' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# A recording outlasts dlclose, so the code must too.
$(BUILD)/libptrac.so.1: $(LIB_OBJECTS) src/lib/ptrac.map
	$(CC) $(LIB_CFLAGS) $(LDFLAGS) -shared -o $@ $(LIB_OBJECTS) \
	    -Wl,-soname,$(@F),--version-script,src/lib/ptrac.map,-z,defs,-z,now,-z,nodelete

$(BUILD)/libptrac.a: $(LIB_OBJECTS)

$(BUILD)/%.so: $(BUILD)/%.so.1
	ln -sf $(<F) $@

# As one object, in which our own names are made local so that they cannot clash with a program's.
$(BUILD)/%.a:
	$(LD) -r -o $(@:.a=.o) $^
	$(OBJCOPY) --wildcard -G 'ptrac_*' -G '__cyg_profile_func_*' $(@:.a=.o)
	$(AR) rcs $@ $(@:.a=.o)

$(BUILD)/examples/phases: examples/phases.c $(BUILD)/libptrac.a
	@mkdir -p $(@D)
	$(CC) -Iinclude $(WARNINGS) -O2 -g -o $@ $^

$(BUILD)/workloads/self_tracing: $(BUILD)/libptrac.a
$(BUILD)/workloads/self_tracing: WORKLOAD_FLAGS = $(BUILD)/libptrac.a

-include $(LIB_OBJECTS:.o=.d)
