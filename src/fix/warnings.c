#include "src/fix/warnings.h"

#include "src/report/heading.h"

GPtrArray *heading_warnings(const Trace *trace) {
    g_autoptr(Output) unseen = output_new(NULL, FORMAT_CSV);
    heading_write(unseen, trace, NULL);
    return g_ptr_array_ref(unseen->warnings);
}
