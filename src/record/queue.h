// An unbounded queue of events from one thread to another, in the order added.
#pragma once

#include "src/record/event.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Chunk Chunk;

typedef struct {
    Chunk *last; // the producer's
    size_t written;
    atomic_size_t *bytes_held; // shared by all queues
    Chunk *first;              // the consumer's
    size_t read, readable;
} Queue;

enum { MAX_EVENT_SIZE = 32 << 10 };

void queue_init(Queue *queue, atomic_size_t *bytes_held);
void queue_clear(Queue *queue);

// Adds `head.size` bytes, rounded up, that start with `head`, for the caller to fill in. The
// consumer sees them after queue_publish().
void *queue_add(Queue *queue, Event head);
// Adds a TextEvent. A long text is cut.
void queue_add_text(Queue *queue, Event head, const char *text);
void queue_publish(Queue *queue);

// The oldest event, or NULL. It lasts until the queue_peek() after its queue_pop().
const Event *queue_peek(Queue *queue);

static inline void queue_pop(Queue *queue, const Event *peeked) {
    queue->read += peeked->size;
}
