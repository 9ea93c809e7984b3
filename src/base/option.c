#include "src/base/option.h"

#include "decode/filter.h"

#include <math.h>
#include <string.h>

bool option_flag(const Option *option, G_GNUC_UNUSED const char *text,
                 G_GNUC_UNUSED GError **error) {
    *(bool *)option->target = true;
    return true;
}

bool option_text(const Option *option, const char *text, GError **error) {
    *(const char **)option->target = text;
    return *text || fail(error, "the value is empty");
}

bool option_texts(const Option *option, const char *text, G_GNUC_UNUSED GError **error) {
    char ***list = option->target;
    size_t length = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, length + 2);
    (*list)[length] = g_strdup(text);
    (*list)[length + 1] = NULL;
    return true;
}

bool option_count(const Option *option, const char *text, GError **error) {
    return g_ascii_string_to_unsigned(text, 10, 1, INT64_MAX, option->target, NULL) ||
           fail(error, "'%s' is not a whole number of 1 or more", text);
}

bool option_number(const Option *option, const char *text, GError **error) {
    char *end;
    double number = g_ascii_strtod(text, &end);
    *(double *)option->target = number;
    return (end != text && !*end && isfinite(number) && number >= 0) ||
           fail(error, "'%s' is not a number of 0 or more", text);
}

bool option_duration(const Option *option, const char *text, GError **error) {
    return parse_duration(text, option->target) ||
           fail(error, "'%s' is not a time such as 20ms or 1.5s", text);
}

// The bytes in a unit such as "M", "MB" or "MiB", all powers of two; 0 if it is no unit.
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";
    if (!g_ascii_strcasecmp(unit, "B"))
        return 1;
    const char *prefix = strchr(prefixes, g_ascii_toupper(*unit));
    const char *rest = unit + 1;
    if (!prefix || (*rest && g_ascii_strcasecmp(rest, "B") && g_ascii_strcasecmp(rest, "iB")))
        return 0;
    return ldexp(1, 10 * (int)(prefix - prefixes + 1));
}

bool parse_size(const char *text, Size *size, GError **error) {
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    double amount = *unit ? ceil(number * unit_bytes(unit)) : number;
    if (!g_ascii_isdigit(*text) || !(amount >= 1 && amount <= 0x1p53) || amount != floor(amount))
        return fail(error, "'%s' is not a size: give pages (4096) or bytes with a unit (16M)",
                    text);
    *size = (Size){(uint64_t)amount, *unit != 0};
    return true;
}

uint64_t size_in_pages(Size size, uint32_t page_size) {
    return size.in_bytes ? (size.amount + page_size - 1) / page_size : size.amount;
}

bool option_size(const Option *option, const char *text, GError **error) {
    return parse_size(text, option->target, error);
}

bool option_sizes(const Option *option, const char *text, GError **error) {
    GArray **sizes = option->target;
    if (!*sizes)
        *sizes = g_array_new(false, false, sizeof(Size));
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++) {
        Size size;
        if (!parse_size(g_strstrip(*word), &size, error))
            return false;
        g_array_append_val(*sizes, size);
    }
    return *words || fail(error, "the list is empty");
}

static int find_choice(const Option *option, const char *text, GError **error) {
    for (int i = 0; option->choices[i]; i++)
        if (!g_ascii_strcasecmp(text, option->choices[i]))
            return i;
    g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
    fail(error, "'%s' is not one of %s", text, choices);
    return -1;
}

bool option_choice(const Option *option, const char *text, GError **error) {
    int index = find_choice(option, text, error);
    *(int *)option->target = index;
    return index >= 0;
}

bool option_choices(const Option *option, const char *text, GError **error) {
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++) {
        int index = find_choice(option, g_strstrip(*word), error);
        if (index < 0)
            return false;
        *(uint32_t *)option->target |= 1U << index;
    }
    return *words || fail(error, "the list is empty");
}
