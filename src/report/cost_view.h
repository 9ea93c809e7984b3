// The columns and the order that the tree, the functions and their callers have in common.
#pragma once

#include "src/report/call_tree.h"

typedef struct CostColumn CostColumn;

enum { MAX_COST_COLUMNS = 16 };

// What the user chose. List COST_OPTIONS among a report's options.
typedef struct {
    const CostColumn *sort, *columns[MAX_COST_COLUMNS + 1];
    bool by_thread;
} CostChoice;

extern CostChoice cost_choice;
OptionParser option_cost_column, option_cost_columns;

// clang-format off
#define COST_OPTIONS \
    {"sort", 0, "COLUMN", "Rank by calls, real, run, samples, page-ins or major; shares follow", \
     option_cost_column, &cost_choice.sort}, \
    {"columns", 0, "COLUMNS", "Show only these costs, as in calls,run,inclusive-run", \
     option_cost_columns, cost_choice.columns}, \
    {"threads", 0, NULL, "Keep each thread's costs apart", option_flag, &cost_choice.by_thread}
// clang-format on

// Which costs a text shows unless the user chooses. CSV and JSON have them all.
typedef enum { SHOW_OWN, SHOW_BOTH, SHOW_INCLUSIVE } Showing;

typedef struct {
    const Tables *tables;
    CostKind weight; // the cost that shares are of
    Cost whole;
    const CostColumn *sort, *shown[MAX_COST_COLUMNS + 1];
    TableColumn *columns;
} CostView;

// A table with these columns around the costs; both lists end with {0}. `whole` is the trace's
// cost. With `ranks_inclusive` the order is by inclusive cost, else by own.
typedef struct {
    const TableColumn *before, *after;
    Showing showing;
    bool ranks_inclusive;
} CostLayout;

// Refuses a choice of costs that the trace lacks.
bool cost_view_init(CostView *view, const Query *query, const Output *output, const Cost *whole,
                    const CostLayout *layout, GError **error);
void cost_view_clear(CostView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CostView, cost_view_clear)

// A GCompareDataFunc for CallNodes, the costliest first. Its data is the view.
int cost_view_compare(const void *first, const void *second, void *data);

// The row's pid and tid, by thread, and then its costs.
void cost_view_cells(const CostView *view, Table *table, const CallNode *node);
// After the table: what the shares are of, and how exact the figures are.
void cost_view_notes(const CostView *view, Output *output);
