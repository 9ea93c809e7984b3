// A program that records itself with no call of its own: ptrac-auto.o, or a preloaded libptrac.
#pragma once

// Starts the recording that PTRAC_MODE, PTRAC_OUTPUT and PTRAC_OPTIONS ask for, unless the process
// is being recorded already. After a failure it says why on stderr, and the program runs on.
void record_unasked(void);
