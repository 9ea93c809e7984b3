// How well a binary's layout follows an order file.
#pragma once

#include "src/fix/order/list.h"

typedef struct {
    uint64_t missing;   // names that the binary lacks
    uint64_t functions; // that the other names stand for
    uint64_t in_order;  // the most of those whose addresses rise along the list
    uint64_t pages;     // that they lie on
    uint64_t packed;    // pages that they would fill side by side
} Layout;

Layout layout_measure(const Binary *binary, const OrderList *list);
// Leaves room for what no linker can move, such as start-up files and assembly.
bool layout_follows_list(const Layout *layout);
