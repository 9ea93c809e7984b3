#include "src/record/queue.h"

#include <string.h>

enum { CHUNK_SIZE = 2 * MAX_EVENT_SIZE };

struct Chunk {
    _Atomic(Chunk *) next; // set after the last change of `published`
    atomic_size_t published;
    _Alignas(Event) char bytes[CHUNK_SIZE];
};

static Chunk *chunk_new(void) {
    Chunk *chunk = g_new(Chunk, 1);
    atomic_init(&chunk->next, NULL);
    atomic_init(&chunk->published, 0);
    return chunk;
}

void queue_init(Queue *queue, atomic_size_t *bytes_held) {
    Chunk *chunk = chunk_new();
    *queue = (Queue){.first = chunk, .last = chunk, .bytes_held = bytes_held};
}

void queue_clear(Queue *queue) {
    for (Chunk *chunk = queue->first, *next; chunk; chunk = next) {
        next = chunk->next;
        g_free(chunk);
    }
}

void queue_publish(Queue *queue) {
    atomic_store_explicit(&queue->last->published, queue->written, memory_order_release);
}

void *queue_add(Queue *queue, Event head) {
    head.size = (head.size + 7) & ~7U;
    if (queue->written + head.size > CHUNK_SIZE) {
        g_assert(head.size <= MAX_EVENT_SIZE);
        Chunk *chunk = chunk_new();
        *queue->bytes_held += sizeof *chunk;
        queue_publish(queue);
        queue->last->next = chunk;
        queue->last = chunk;
        queue->written = 0;
    }
    Event *event = (Event *)(queue->last->bytes + queue->written);
    queue->written += head.size;
    *event = head;
    return event;
}

void queue_add_text(Queue *queue, Event head, const char *text) {
    size_t room = MIN(strlen(text) + 1, MAX_EVENT_SIZE - sizeof(TextEvent));
    head.size = sizeof(TextEvent) + room;
    TextEvent *event = queue_add(queue, head);
    g_strlcpy(event->text, text, room);
}

const Event *queue_peek(Queue *queue) {
    while (queue->read == queue->readable) {
        Chunk *next = queue->first->next;
        queue->readable = queue->first->published;
        if (queue->read < queue->readable)
            break;
        if (!next)
            return NULL;
        g_free(queue->first);
        *queue->bytes_held -= sizeof *next;
        queue->first = next;
        queue->read = queue->readable = 0;
    }
    return (const Event *)(queue->first->bytes + queue->read);
}
