// How the library's calls reach the recorders of this process.
#pragma once

#include "src/shared/channel.h"

// Asks the process's own recorder, if it has one, and every other one of the user's. Returns how
// many said ANSWER_DONE. Keeps errno.
int ask_recorders(Head question, const char *text);
