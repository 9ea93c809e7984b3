// The field numbers are those of pprof's profile.proto. Its locations are our frames and its
// functions ours, each with an id one higher, since 0 is reserved there and is "unknown" here.
#include "decode/cursor.h"
#include "src/base/escape.h"
#include "src/convert/exporter.h"
#include "src/convert/stacks.h"

#include <unistd.h>
#include <zlib.h>

enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION };
enum { PROFILE_FUNCTION = 5, PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION };
enum { PROFILE_DEFAULT_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ANY_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4, LINE_FUNCTION = 1 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

typedef enum { MEASURE_RECORDS, MEASURE_MAJOR, MEASURE_DURATION } Measure;

typedef struct {
    const char *name, *unit;
    EventKind event;
    Measure measure;
} SampleType;

static const SampleType sample_types[] = {
    {"page_ins", "count", EVENT_IN},
    {"major", "count", EVENT_IN, MEASURE_MAJOR},
    {"fault_time", "nanoseconds", EVENT_IN, MEASURE_DURATION},
    {"page_outs", "count", EVENT_OUT},
    {"samples", "count", EVENT_SAMPLE},
    {"calls", "count", EVENT_ENTER},
    {"sleeps", "count", EVENT_SLEEP},
};

typedef struct {
    const Tables *tables;
    uint32_t events; // those that get sample types
    GByteArray *profile, *message, *part;
    GHashTable *string_ids;
} Encoder;

static void put_number(GByteArray *to, unsigned field, uint64_t number) {
    append_varint(to, field << 3);
    append_varint(to, number);
}

static void put_bytes(GByteArray *to, unsigned field, const void *bytes, size_t size) {
    append_varint(to, field << 3 | 2);
    append_varint(to, size);
    g_byte_array_append(to, bytes, size);
}

// Leaves `message` empty for the next.
static void put_message(GByteArray *to, unsigned field, GByteArray *message) {
    put_bytes(to, field, message->data, message->len);
    g_byte_array_set_size(message, 0);
}

// A message's fields may come in any order, so each string goes out when it is first used.
static void put_string(Encoder *encoder, GByteArray *to, unsigned field, const char *text) {
    void *id;
    if (!g_hash_table_lookup_extended(encoder->string_ids, text, NULL, &id)) {
        id = GUINT_TO_POINTER(g_hash_table_size(encoder->string_ids));
        g_hash_table_insert(encoder->string_ids, (char *)text, id);
        g_autoptr(GString) escaped = g_string_new(NULL);
        escape_for_terminal(escaped, text);
        put_bytes(encoder->profile, PROFILE_STRING, escaped->str, escaped->len);
    }
    put_number(to, field, GPOINTER_TO_UINT(id));
}

static void put_header(Encoder *encoder, uint32_t main_events) {
    const Info *info = tables_info(encoder->tables);
    const char *main_type = "";
    put_string(encoder, encoder->profile, PROFILE_DEFAULT_TYPE, ""); // string 0 must be this
    for (size_t i = 0; i < G_N_ELEMENTS(sample_types); i++) {
        const SampleType *type = &sample_types[i];
        if (!(encoder->events >> type->event & 1))
            continue;
        put_string(encoder, encoder->message, TYPE_NAME, type->name);
        put_string(encoder, encoder->message, TYPE_UNIT, type->unit);
        put_message(encoder->profile, PROFILE_SAMPLE_TYPE, encoder->message);
        if (!*main_type && main_events >> type->event & 1)
            main_type = type->name;
    }
    put_string(encoder, encoder->profile, PROFILE_DEFAULT_TYPE, main_type);
    put_number(encoder->profile, PROFILE_TIME, info->started);
    put_number(encoder->profile, PROFILE_DURATION, info->elapsed);
    // One mapping that has its functions keeps pprof from looking for binaries.
    put_number(encoder->message, ANY_ID, 1);
    put_string(encoder, encoder->message, MAPPING_FILE, "ptrace");
    put_number(encoder->message, MAPPING_HAS_FUNCTIONS, true);
    put_message(encoder->profile, PROFILE_MAPPING, encoder->message);
}

static void put_label(Encoder *encoder, const char *key, StringId text) {
    if (!text)
        return;
    put_string(encoder, encoder->part, LABEL_KEY, key);
    put_string(encoder, encoder->part, LABEL_TEXT, tables_string(encoder->tables, text));
    put_message(encoder->message, SAMPLE_LABEL, encoder->part);
}

static void put_sample(Encoder *encoder, const StackCount *count, const uint32_t *outer_frames) {
    uint32_t frame = tables_stack(encoder->tables, count->stack)->frame;
    do
        append_varint(encoder->part, frame + 1);
    while ((frame = outer_frames[frame]));
    put_message(encoder->message, SAMPLE_LOCATION, encoder->part);
    const uint64_t measures[] = {count->records, count->major, count->duration};
    for (size_t i = 0; i < G_N_ELEMENTS(sample_types); i++)
        if (encoder->events >> sample_types[i].event & 1)
            put_number(encoder->message, SAMPLE_VALUE,
                       sample_types[i].event == count->event ? measures[sample_types[i].measure]
                                                             : 0);
    put_label(encoder, "process", count->process);
    put_label(encoder, "region", tables_region(encoder->tables, count->region)->name);
    put_message(encoder->profile, PROFILE_SAMPLE, encoder->message);
}

static void put_code(Encoder *encoder) {
    const Tables *tables = encoder->tables;
    for (uint32_t id = 0; id < tables_count(tables, TABLE_FRAMES); id++) {
        put_number(encoder->message, ANY_ID, id + 1);
        put_number(encoder->message, LOCATION_MAPPING, 1);
        put_number(encoder->part, LINE_FUNCTION, tables_frame(tables, id)->function + 1);
        put_message(encoder->message, LOCATION_LINE, encoder->part);
        put_message(encoder->profile, PROFILE_LOCATION, encoder->message);
    }
    for (uint32_t id = 0; id < tables_count(tables, TABLE_FUNCTIONS); id++) {
        const File *file = tables_file(tables, tables_function(tables, id)->file);
        put_number(encoder->message, ANY_ID, id + 1);
        put_string(encoder, encoder->message, FUNCTION_NAME, function_name(tables, id));
        put_string(encoder, encoder->message, FUNCTION_FILE, tables_string(tables, file->path));
        put_message(encoder->profile, PROFILE_FUNCTION, encoder->message);
    }
}

static bool drain(GByteArray *bytes, gzFile file) {
    bool is_written = file && gzfwrite(bytes->data, 1, bytes->len, file) == bytes->len;
    g_byte_array_set_size(bytes, 0);
    return is_written;
}

static bool write_pprof(const Query *query, FILE *stream, GError **error) {
    g_autoptr(GArray) counts = stacks_count(query, error);
    if (!counts)
        return false;
    g_autoptr(GByteArray) profile = g_byte_array_new();
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_autoptr(GByteArray) part = g_byte_array_new();
    g_autoptr(GHashTable) string_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree uint32_t *outer_frames = kept_outer_frames(query->trace->tables);
    uint32_t events = query->trace->events_seen | 1U << EVENT_IN;
    Encoder encoder = {query->trace->tables, events, profile, message, part, string_ids};
    put_header(&encoder, stacks_main_events(counts, query->filter));
    gzFile file = gzdopen(dup(fileno(stream)), "wb1");
    bool is_written = true;
    for (unsigned i = 0; is_written && i < counts->len; i++) {
        put_sample(&encoder, &g_array_index(counts, StackCount, i), outer_frames);
        is_written = drain(profile, file);
    }
    put_code(&encoder);
    is_written = is_written && drain(profile, file);
    return (gzclose(file) == Z_OK && is_written) || fail_errno(error, "cannot write the profile");
}

static const Exporter pprof = {
    {"pprof", "a profile for pprof"}, .is_binary = true, .write = write_pprof};
REGISTER(exporters, pprof);
