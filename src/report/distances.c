#include "src/report/distances.h"

char *bucket_name(unsigned bucket) {
    if (bucket < 2)
        return g_strdup_printf("%u", bucket);
    return g_strdup_printf("%s-%s", pretty_count(bucket_least(bucket)).text,
                           pretty_count(bucket_most(bucket)).text);
}

uint64_t distances_total(const Distances *distances) {
    uint64_t total = 0;
    for (unsigned bucket = 0; bucket < DISTANCE_BUCKETS; bucket++)
        total += distances->counts[bucket];
    return total;
}

void distances_write(const Distances *distances, Output *output, const char *name) {
    static const TableColumn columns[] = {{NULL, "records between"},
                                          {"min_distance"},
                                          {"max_distance"},
                                          {"count", "count"},
                                          {"share", "share"},
                                          {"cumulative", "cumulative"},
                                          {NULL, ""},
                                          {0}};
    uint64_t total = distances_total(distances), so_far = 0, most = 0;
    if (!total && output->format == FORMAT_TEXT)
        return;
    for (unsigned bucket = 0; bucket < DISTANCE_BUCKETS; bucket++)
        most = MAX(most, distances->counts[bucket]);
    output_gap(output);
    Table *table = table_begin(output, name, columns);
    for (unsigned bucket = 0; so_far < total; bucket++) {
        uint64_t count = distances->counts[bucket];
        so_far += count;
        if (!so_far)
            continue;
        g_autofree char *range = bucket_name(bucket);
        cell_text(table, range);
        cell_count(table, bucket_least(bucket));
        cell_count(table, bucket_most(bucket));
        cell_count(table, count);
        cell_share(table, share_of(count, total));
        cell_share(table, share_of(so_far, total));
        cell_bar(table, share_of(count, most));
    }
    table_end(table);
}
