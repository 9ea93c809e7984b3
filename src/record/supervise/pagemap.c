#include "src/record/supervise/pagemap.h"

#include "src/record/kernel.h"

enum { REGIONS_AT_ONCE = 1024 };

static const uint64_t PRESENT = 1ULL << 63, FILE_OR_SHARED = 1ULL << 61, EXCLUSIVE = 1ULL << 56;

static bool entry_is(const Memory *memory, uint64_t address, uint64_t mask, uint64_t wanted) {
    uint64_t entry;
    off_t offset = (off_t)(address / page_bytes() * sizeof entry);
    return pread(memory->pagemap, &entry, sizeof entry, offset) == sizeof entry &&
           (entry & mask) == wanted;
}

bool pagemap_is_absent(const Memory *memory, uint64_t address) {
    return entry_is(memory, address, PRESENT, 0);
}

bool pagemap_is_anonymous(const Memory *memory, uint64_t address) {
    return entry_is(memory, address, PRESENT | FILE_OR_SHARED | EXCLUSIVE, PRESENT | EXCLUSIVE);
}

// The next regions of the scan; 0 at its end.
static int scan_on(const Memory *memory, struct pm_scan_arg *scan, struct page_region *regions) {
    if (scan->start >= scan->end)
        return 0;
    scan->size = sizeof *scan;
    scan->vec = (uintptr_t)regions;
    scan->vec_len = REGIONS_AT_ONCE;
    int count = ioctl(memory->pagemap, PAGEMAP_SCAN, scan);
    scan->start = count == REGIONS_AT_ONCE ? regions[count - 1].end : scan->end;
    return MAX(count, 0);
}

bool pagemap_is_registered(const Memory *memory, uint64_t address) {
    struct page_region regions[REGIONS_AT_ONCE];
    struct pm_scan_arg scan = {
        .start = address,
        .end = address + page_bytes(),
        .category_mask = PAGE_IS_WPALLOWED,
    };
    return scan_on(memory, &scan, regions);
}

void pagemap_file_pages(const Memory *memory, Ranges *present, Ranges *spans) {
    struct page_region regions[REGIONS_AT_ONCE];
    struct pm_scan_arg scan = {
        .end = user_address_limit,
        .category_mask = PAGE_IS_WPALLOWED,
        .return_mask = PAGE_IS_PRESENT | PAGE_IS_FILE | PAGE_IS_SWAPPED,
    };
    uint64_t span_end = 0, reach = 0; // nothing is mapped between the two
    for (int count; (count = scan_on(memory, &scan, regions));) {
        for (const struct page_region *region = regions; region < regions + count; region++) {
            if (region->categories == (PAGE_IS_PRESENT | PAGE_IS_FILE)) {
                ranges_add(present, (Range){region->start, region->end});
                ranges_add(spans,
                           (Range){reach == region->start ? span_end : region->start, region->end});
                span_end = reach = region->end;
            } else if (!region->categories && reach == region->start) {
                reach = region->end;
            }
        }
    }
}

void pagemap_anonymous_pages(const Memory *memory, Range within, bool with_zero_page,
                             Ranges *present) {
    struct page_region regions[REGIONS_AT_ONCE];
    uint64_t unwanted = PAGE_IS_FILE | (with_zero_page ? 0 : PAGE_IS_PFNZERO);
    struct pm_scan_arg scan = {
        .start = within.start,
        .end = within.end,
        .category_inverted = unwanted,
        .category_mask = PAGE_IS_PRESENT | unwanted,
        .return_mask = PAGE_IS_PRESENT,
    };
    for (int count; (count = scan_on(memory, &scan, regions));)
        for (int i = 0; i < count; i++)
            ranges_add(present, (Range){regions[i].start, regions[i].end});
}
