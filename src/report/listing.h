// The records themselves, a line each.
#pragma once

#include "src/report/record_rows.h"

typedef struct Listing Listing;

// Writes what follows the heading. query->top keeps the newest records, in either order.
Listing *listing_begin(const Query *query, ListingStyle style, Output *output);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

// Lists the trace. Oldest first, it may be called again after trace_refresh(), for what is new.
bool listing_add(Listing *listing, GError **error);
void listing_end(Listing *listing);
