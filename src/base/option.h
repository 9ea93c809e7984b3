// An option is declared once, here; parsing, help, completion and the manual derive from that.
#pragma once

#include "decode/error.h"

#include <stdint.h>

typedef struct Option Option;

// Stores `text` in option->target. The caller puts the option's name before any message.
typedef bool OptionParser(const Option *option, const char *text, GError **error);

// A list of options ends with {0}.
struct Option {
    const char *name;
    char letter;       // or 0
    const char *value; // its name in the help, or NULL if the option takes none
    const char *help;
    OptionParser *parse;
    void *target;
    const char *const *choices; // for option_choice and option_choices; ends with NULL
};

// A variant of a command, named by its first argument: a report, a model. It is the first member
// of that variant's descriptor.
typedef struct {
    const char *name;
    const char *summary;
    const Option *options; // or NULL
} Kind;

// A count of pages, or of bytes where the user gave a unit. Zero means "not given".
typedef struct {
    uint64_t amount;
    bool in_bytes;
} Size;

OptionParser option_flag;     // bool
OptionParser option_text;     // const char *
OptionParser option_texts;    // char **, ending with NULL: one more for each use of the option
OptionParser option_count;    // uint64_t, at least 1
OptionParser option_number;   // double, not negative
OptionParser option_duration; // uint64_t nanoseconds
OptionParser option_size;     // Size
OptionParser option_sizes;    // GArray * of Size, from a list with commas
OptionParser option_choice;   // int or an enum: the index in `choices`
OptionParser option_choices;  // uint32_t: bit 1 << index for each name in a list with commas

bool parse_size(const char *text, Size *size, GError **error);
// Bytes round up to whole pages.
uint64_t size_in_pages(Size size, uint32_t page_size);
