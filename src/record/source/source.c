#include "src/record/source/source.h"

#include "src/record/source/perf_rings.h"

#include <string.h>

void queue_add_sample(Queue *queue, Event head, uint64_t address, Registers registers,
                      const void *stack, size_t stack_size, Pressure pressure) {
    if (pressure == PRESSURE_DROP_SAMPLES)
        return;
    if (pressure == PRESSURE_DROP_STACKS && stack_size) {
        head.detail |= SAMPLE_STACK_DROPPED;
        stack_size = 0;
    }
    head.size = sizeof(SampleEvent) + stack_size;
    SampleEvent *event = queue_add(queue, head);
    event->address = address;
    event->registers = registers;
    if (stack_size)
        memcpy(event->stack, stack, stack_size);
}

Source *event_source_open(const SourceType *type, const Target *target, GError **error) {
    Source *source = g_new0(Source, 1);
    source->type = type;
    if (type->open(source, target, error))
        return source;
    event_source_free(source);
    return NULL;
}

void event_source_free(Source *source) {
    if (!source)
        return;
    if (source->type->close)
        source->type->close(source);
    perf_rings_free(source->rings);
    g_free(source);
}

void event_source_connect(Source *source, Intake *intake) {
    if (source->rings)
        perf_rings_connect(source->rings, intake);
    if (source->type->connect)
        source->type->connect(source, intake);
}
