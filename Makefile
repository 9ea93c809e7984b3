BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O3 -g
BPF_CC ?= clang

PACKAGES := glib-2.0 libzstd libxxhash libdw libelf libunwind-generic libbpf zlib
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef \
            -Wvla -Wwrite-strings -Wno-missing-field-initializers $(if $(WERROR),-Werror)
INCLUDES := -I. -Iinclude $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE $(INCLUDES) $(WARNINGS)
COMPILE = $(CC) $(BASE_FLAGS) -pthread -Wa,-I$(BUILD) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
LIBS := $(shell pkg-config --libs $(PACKAGES)) -liberty -lm

sources = $(sort $(shell find $(1) -name '*.c' ! -name '*.bpf.c' ! -path 'src/lib/*'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))
PRODUCT := $(call objects,decode sim src)
UNIT_TESTS := $(call objects,tests/unit)
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))

.PHONY: all test-programs clean tidy-flags FORCE
all: $(BUILD)/ptrace
test-programs: all $(BUILD)/unit-tests $(WORKLOADS)

$(BUILD)/ptrace: $(PRODUCT)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/unit-tests: $(UNIT_TESTS) $(filter-out %/cli/main.o,$(PRODUCT))
	$(LINK) -o $@ $^ $(LIBS) $(shell pkg-config --libs check jansson)

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# Tests count a workload's faults, so CFLAGS (sanitizers above all) must not reach it.
$(BUILD)/workloads/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O2 -g -pthread -MMD -MP -o $@ $< $(WORKLOAD_FLAGS)

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(COMPILE) $(LINK)' | cmp -s - $@ || echo '$(COMPILE) $(LINK)' >$@

tidy-flags:
	@echo $(BASE_FLAGS)

clean:
	rm -rf $(BUILD)

# A folder that needs rules of its own keeps them in a *.mk file.
include $(sort $(shell find decode sim src tests scripts docs -name '*.mk'))
-include $(PRODUCT:.o=.d) $(UNIT_TESTS:.o=.d) $(WORKLOADS:=.d)
