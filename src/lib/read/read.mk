READ_PACKAGES := glib-2.0 libzstd libxxhash
READ_LIBS := $(shell pkg-config --libs $(READ_PACKAGES))
READ_DECODE := $(patsubst %.c,$(BUILD)/pic/%.o,$(wildcard decode/*.c))
READ_OBJECT := $(BUILD)/pic/src/lib/read/read.o

all: $(call library_files,ptrac-read)
test-programs: $(BUILD)/examples/hot_pages $(BUILD)/workloads/list_records

$(BUILD)/pic/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fno-semantic-interposition -fno-lto -c -o $@ $<

# From an archive the linker takes only what reading needs.
$(BUILD)/pic/decode.a: $(READ_DECODE)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/libptrac-read.a: $(READ_OBJECT) $(BUILD)/pic/decode.a

$(BUILD)/libptrac-read.so.1: $(READ_OBJECT) $(BUILD)/pic/decode.a src/lib/read/ptrac-read.map
	$(LINK) -shared -o $@ $(filter-out %.map,$^) $(READ_LIBS) \
	    -Wl,-soname,$(@F),--version-script,$(filter %.map,$^)

$(BUILD)/examples/hot_pages $(BUILD)/workloads/list_records: $(BUILD)/libptrac-read.a
	@mkdir -p $(@D)
	$(LINK) -Iinclude $(WARNINGS) -o $@ $(filter %.c,$^) $(filter %.a,$^) $(READ_LIBS)
$(BUILD)/examples/hot_pages: examples/hot_pages.c
$(BUILD)/workloads/list_records: tests/workloads/list_records.c

-include $(READ_DECODE:.o=.d) $(READ_OBJECT:.o=.d)
