#include "decode/filter.h"

#include <fnmatch.h>
#include <string.h>

// Names such as "[heap]" and "operator[]" would be character classes, so a name also matches
// itself, and brackets may stand for themselves beside wildcards, as in "[stack*]".
bool name_matches(const char *glob, const char *name) {
    size_t length = strlen(glob);
    bool is_bracketed = glob[0] == '[' && (glob[length - 1] == ']' || !strchr(glob, ']'));
    return g_pattern_match_simple(glob, name) || (!is_bracketed && !fnmatch(glob, name, 0));
}

bool region_matches(const char *glob, const char *name) {
    const char *slash = strrchr(name, '/');
    return name_matches(glob, name) || (slash && name_matches(glob, slash + 1));
}

bool parse_duration(const char *text, uint64_t *nanoseconds) {
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e9}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}};
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; unit != text && i < G_N_ELEMENTS(units); i++) {
        double value = number * units[i].nanoseconds + 0.5;
        if (!strcmp(unit, units[i].name) && number >= 0 && value < 0x1p63) {
            *nanoseconds = (uint64_t)value;
            return true;
        }
    }
    return false;
}
