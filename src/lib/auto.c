// Linked with the library's objects into ptrac-auto.o.
#include "src/lib/unasked.h"

// The first priority that is a program's to use, so that its own constructors are recorded.
__attribute__((constructor(101))) static void start(void) {
    record_unasked();
}
