// What `off` and `status` share.
#pragma once

#include "src/record/session.h"

// Puts the question to the background recorder. If that has ended, the answer says how, and
// `background` is not alive. Fails if there is no recording to speak of.
bool ask_background(Background *background, Question question, Message *answer, GError **error);
