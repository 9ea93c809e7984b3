// Anonymous memory that is filled one small page at a time.
#include "src/fix/advice/adviser.h"
#include "src/simulate/huge_pages.h"

enum { HUGE_BYTES = 2 << 20, FEWEST_TO_POPULATE = 16 };
// The share of memory that may be brought in and never used.
static const double MOST_WASTE = 0.1;

// The mappings of one region.
typedef struct {
    const char *name;
    Space space;
    uint64_t fresh, retaken, from_malloc;
    uint64_t dense, dense_size; // of those that are touched almost everywhere, and are not malloc's
    const MappingSurvey *largest;
} Area;

static void add_mapping(const Survey *survey, Area *area, uint32_t id) {
    const Mapping *mapping = tables_mapping(survey->tables, id);
    const MappingSurvey *seen = &survey->mappings[id];
    uint64_t size = (mapping->end - mapping->start) / survey->info->page_size;
    area->name = tables_string(survey->tables, survey_region(survey, id)->name);
    area->space = survey_region(survey, id)->space;
    area->fresh += seen->fresh;
    area->retaken += seen->retaken;
    area->from_malloc += survey->mallocs.mappings[id] ? seen->fresh : 0;
    if (!area->largest || seen->fresh > area->largest->fresh)
        area->largest = seen;
    if (!survey->mallocs.mappings[id] && size >= FEWEST_TO_POPULATE &&
        share_of(seen->fresh, size) >= 1 - MOST_WASTE) {
        area->dense += seen->fresh;
        area->dense_size += MAX(size, seen->fresh);
    }
}

// All but the title and the action.
static Finding finding_for(const Survey *survey, const Area *area, const char *kind, uint64_t saved,
                           uint64_t wasted) {
    return (Finding){
        .kind = kind,
        .subject = area->name,
        .evidence = g_strdup_printf(
            "%s page-ins (%s of all) were first touches of %s there, the most in %s.",
            pretty_count(area->fresh).text,
            pretty_share(share_of(area->fresh, survey->page_ins)).text,
            pretty_pages(survey, area->fresh).text,
            name_or_unknown(survey->tables, area->largest->caller)),
        .gain =
            g_strdup_printf("about %s page-ins instead of %s, for %s more memory.",
                            pretty_count(survey->page_ins - saved).text,
                            pretty_count(survey->page_ins).text, pretty_pages(survey, wasted).text),
        .measure = "page_ins",
        .before = survey->page_ins,
        .after = survey->page_ins - saved,
        .worth = saved * COST_OF_FAULT,
    };
}

// The heap grows in steps too small for a huge page, but the tunable makes its steps larger too.
static HugeCounts predict(const Survey *survey, const Area *area, const GArray *simulated) {
    for (unsigned i = 0; i < simulated->len; i++) {
        const HugeRegion *region = &g_array_index(simulated, HugeRegion, i);
        if (!g_str_equal(region->region, area->name))
            continue;
        if (area->space != SPACE_HEAP || region->sizes[HUGE_2M].wasted > area->fresh * MOST_WASTE)
            return region->sizes[HUGE_2M];
        uint64_t huge_page = MAX(HUGE_BYTES / survey->info->page_size, 1);
        return (HugeCounts){.saved = area->fresh - area->fresh / huge_page,
                            .wasted = MAX(region->sizes[HUGE_64K].wasted, huge_page)};
    }
    return (HugeCounts){0};
}

static bool advise_huge_pages(const Survey *survey, const Area *area, HugeCounts counts,
                              GArray *findings) {
    uint64_t saved = MIN(counts.saved, area->fresh);
    if (!faults_matter(survey, saved) || share_of(counts.wasted, area->fresh) > MOST_WASTE)
        return false;
    Finding finding = finding_for(survey, area, "huge-pages", saved, counts.wasted);
    finding.title = g_strdup_printf("Use huge pages for %s", area->name);
    finding.action = g_strdup_printf(
        "%s Transparent huge pages must be set to madvise or always.%s",
        area->from_malloc > area->fresh / 2
            ? "Run with GLIBC_TUNABLES=glibc.malloc.hugetlb=1 (glibc 2.35 or later)."
            : "Call madvise(start, length, MADV_HUGEPAGE) on the memory before its first use.",
        faults_matter(survey, area->dense) ? " Where they are not, add MAP_POPULATE to mmap." : "");
    g_array_append_val(findings, finding);
    return true;
}

static void advise_populating(const Survey *survey, const Area *area, GArray *findings) {
    if (!faults_matter(survey, area->dense))
        return;
    Finding finding =
        finding_for(survey, area, "populate", area->dense, area->dense_size - area->dense);
    finding.title = g_strdup_printf("Populate the mappings of %s when they are made", area->name);
    finding.action = g_strdup("Add MAP_POPULATE to the mmap calls whose memory is then used in "
                              "full. The kernel fills each in one go, without faults.");
    g_array_append_val(findings, finding);
}

// Where most page-ins are churn, that is the thing to fix.
static bool is_candidate(const Survey *survey, const Area *area) {
    return (area->space == SPACE_ANON || area->space == SPACE_HEAP || area->space == SPACE_BSS) &&
           faults_matter(survey, area->fresh) && area->retaken < area->fresh;
}

static bool examine(const Survey *survey, GArray *findings, GError **error) {
    uint32_t count = tables_count(survey->tables, TABLE_REGIONS);
    g_autofree Area *areas = g_new0(Area, count);
    for (uint32_t id = 1; id < survey->mapping_count; id++)
        add_mapping(survey, &areas[tables_mapping(survey->tables, id)->region], id);
    g_autoptr(GArray) simulated = NULL;
    for (const Area *area = areas; area < areas + count; area++) {
        if (!area->largest || !is_candidate(survey, area))
            continue;
        if (!simulated && !(simulated = simulate_huge_pages(survey->query, error)))
            return false;
        if (!advise_huge_pages(survey, area, predict(survey, area, simulated), findings))
            advise_populating(survey, area, findings);
    }
    return true;
}

static const Adviser fresh_memory = {"huge pages", NEEDS_NOTHING, examine};
REGISTER(advisers, fresh_memory);
