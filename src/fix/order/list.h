// An order file: function names, each once, in the form that a linker takes.
#pragma once

#include "src/fix/order/tracer.h"

#include <stdio.h>

// lld's --symbol-ordering-file names symbols, and gold's --section-ordering-file their sections.
typedef enum { LINKER_LLD, LINKER_GOLD } Linker;
extern const char *const linker_names[], *const linker_options[];

typedef struct {
    GPtrArray *names;
    GHashTable *known;
} OrderList;

OrderList *order_list_new(void);
void order_list_free(OrderList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OrderList, order_list_free)

// Each appends the names that are new. A file may be in either form.
bool order_list_read(OrderList *list, const char *path, GError **error);
void order_list_add_calls(OrderList *list, const Binary *binary, const FirstCalls *calls);

// `binary` may be NULL.
void order_list_write(const OrderList *list, Linker linker, const Binary *binary, FILE *stream);

// A new string: the name under which a list has this symbol.
char *listed_name(const char *symbol);
