#include "ptrac/ptrac.h"
#include "src/lib/recorders.h"

int ptrac_pause(void) {
    return ask_recorders((Head){ASK_PAUSE, {true}}, "");
}

int ptrac_resume(void) {
    return ask_recorders((Head){ASK_PAUSE, {false}}, "");
}
