// Empties the kernel's small rings into queues, on a thread that does nothing else, so that a slow
// disk or a large symbol table loses no event. The recorder's thread then takes them in time order.
#pragma once

#include "decode/error.h"
#include "src/record/queue.h"

// How far the recorder has fallen behind: stacks are given up first, and samples last.
typedef enum { PRESSURE_NONE, PRESSURE_DROP_STACKS, PRESSURE_DROP_SAMPLES } Pressure;

// Moves what is ready into the queue. Runs on either thread, but never on both at once.
typedef void Feed(void *state, Queue *queue, Pressure pressure);
typedef void EventHandler(void *context, const Event *event);

typedef struct Intake Intake;

Intake *intake_new(void);
void intake_free(Intake *intake);

// Feeds and their descriptors come before intake_start(). A descriptor that becomes readable
// has every feed run at once; they also run at short intervals.
void intake_add_feed(Intake *intake, Feed *feed, void *state);
void intake_wake_on(Intake *intake, int fd);
// For the recorder's thread to add events to, stamped with the present time.
Queue *intake_own_queue(Intake *intake);

void intake_start(Intake *intake);
// Readable when there are events to deliver.
int intake_fd(const Intake *intake);

// Runs the feeds now; the next delivery then takes in all that happened before this call.
void intake_catch_up(Intake *intake);
// Hands over, oldest first, the events that no earlier one can still follow. Returns the time up
// to which all have been delivered.
uint64_t intake_deliver(Intake *intake, EventHandler *handler, void *context);
