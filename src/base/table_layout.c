#include "src/base/table_layout.h"

#include "src/base/escape.h"

#include <string.h>

enum {
    NARROWEST_NAME = 12,
    WIDEST_NAME = 60, // off a terminal, a longer name is kept whole and pushes its row aside
};

void table_layout_begin(TableLayout *layout, const Output *output, const TableColumn *columns) {
    layout->gutter = GUTTER;
    layout->width = output->width;
    for (Slot *slot = layout->slots; slot < layout->end; slot++) {
        const TableColumn *column = &columns[slot - layout->slots];
        if (!column->title)
            continue;
        slot->title = label_new(output, column->title);
        slot->left = column->width < 0;
        slot->cut = column->cut;
        slot->width = MAX((unsigned)ABS(column->width), slot->title->width);
        slot->least_width = column->width ? slot->width : MAX(slot->width, NARROWEST_NAME);
    }
}

static unsigned line_width(const TableLayout *layout) {
    unsigned total = 0;
    for (const Slot *slot = layout->slots; slot < layout->end; slot++)
        total += slot->title ? slot->width + layout->gutter : 0;
    return total - layout->gutter;
}

// Takes from the widest column of names, and then from the gutters.
static void fit_to_terminal(TableLayout *layout) {
    while (line_width(layout) > layout->width) {
        Slot *widest = NULL;
        for (Slot *slot = layout->slots; slot < layout->end; slot++)
            if (slot->left && slot->width > slot->least_width &&
                (!widest || slot->width > widest->width))
                widest = slot;
        if (!widest) {
            layout->gutter = 1;
            break;
        }
        widest->width--;
    }
    for (Slot *slot = layout->slots; slot < layout->end; slot++) {
        slot->limit =
            slot->left && slot->cut != CUT_NEVER ? MAX(slot->width, slot->least_width) : 0;
        layout->last_shown = slot->title ? slot : layout->last_shown;
    }
}

void table_layout_place(TableLayout *layout) {
    if (layout->width)
        fit_to_terminal(layout);
    unsigned start = 0;
    for (Slot *slot = layout->slots; slot < layout->end; slot++) {
        if (!slot->title)
            continue;
        if (!layout->width)
            slot->width = MIN(slot->width, WIDEST_NAME);
        slot->end = start + slot->width;
        start = slot->end + layout->gutter;
    }
}

unsigned table_layout_room_left(const TableLayout *layout, unsigned cursor) {
    const Slot *slot = layout->last_shown;
    unsigned start = MAX(slot->end - slot->width, cursor + layout->gutter);
    return MAX(layout->width, start + NARROWEST_NAME) - start;
}

// A path loses its folders before its last part.
static unsigned head_width(const Slot *slot, const char *text, unsigned limit) {
    if (slot->cut == CUT_END)
        return limit;
    return *text == '/' ? limit - MIN(limit, strlen(strrchr(text, '/'))) : limit / 2;
}

GString *slot_shorten(const Slot *slot, const char *text, unsigned limit) {
    GString *shortened = g_string_new(text);
    shorten_to_width(shortened, limit, head_width(slot, text, limit));
    return shortened;
}
