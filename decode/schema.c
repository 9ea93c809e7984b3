#include "decode/schema.h"

#define FIELD(Row, name, ...)                                                                      \
    { offsetof(Row, name), sizeof((Row){0}.name), __VA_ARGS__ }
#define NUMBER(Row, name) FIELD(Row, name, BOUND_NONE)
#define STRING(Row, name) FIELD(Row, name, BOUND_STRINGS)
#define ID(Row, name, TABLE) FIELD(Row, name, TABLE_##TABLE)
#define ENUM(Row, name, count) FIELD(Row, name, BOUND_LIMIT, count)

// clang-format off
static const Field info_row_fields[] = {
    ENUM(Info, level, LEVEL_COUNT), ENUM(Info, stacks, STACKS_COUNT), NUMBER(Info, page_size),
    NUMBER(Info, traits), STRING(Info, sources), STRING(Info, command), STRING(Info, options),
    STRING(Info, directory), NUMBER(Info, started), NUMBER(Info, elapsed), NUMBER(Info, lost),
    NUMBER(Info, overwritten), NUMBER(Info, stacks_dropped), NUMBER(Info, window),
    NUMBER(Info, sample_one_in), NUMBER(Info, usage_minor), NUMBER(Info, usage_major),
    NUMBER(Info, exit_status), NUMBER(Info, readahead_kb),
    NUMBER(Info, tick_period), NUMBER(Info, hook_cost), NUMBER(Info, hook_error),
    {0}};
static const Field process_fields[] = {
    NUMBER(Process, pid), FIELD(Process, parent, BOUND_EARLIER_ROW), STRING(Process, name),
    STRING(Process, command), NUMBER(Process, start), NUMBER(Process, end),
    {0}};
static const Field task_fields[] = {
    ID(Task, process, PROCESSES), NUMBER(Task, tid), STRING(Task, name),
    {0}};
static const Field file_fields[] = {
    STRING(File, path), STRING(File, build_id), NUMBER(File, traits), NUMBER(File, size),
    NUMBER(File, modified), NUMBER(File, resident), NUMBER(File, read_in),
    {0}};
static const Field region_fields[] = {
    STRING(Region, name), ENUM(Region, space, SPACE_COUNT),
    {0}};
static const Field function_fields[] = {
    STRING(Function, name), ID(Function, file, FILES), NUMBER(Function, traits),
    NUMBER(Function, address),
    {0}};
static const Field frame_fields[] = {
    FIELD(Frame, outer, BOUND_EARLIER_ROW), ID(Frame, function, FUNCTIONS), NUMBER(Frame, offset),
    {0}};
static const Field stack_fields[] = {
    ID(Stack, frame, FRAMES), NUMBER(Stack, bias),
    {0}};
static const Field mapping_fields[] = {
    ID(Mapping, process, PROCESSES), ID(Mapping, region, REGIONS), ID(Mapping, file, FILES),
    ID(Mapping, image, FILES), NUMBER(Mapping, traits), ID(Mapping, creator, STACKS),
    NUMBER(Mapping, start), NUMBER(Mapping, end), NUMBER(Mapping, offset), NUMBER(Mapping, bias),
    {0}};
static const Field datum_fields[] = {
    STRING(Datum, section), STRING(Datum, variable),
    {0}};
static const Field mark_fields[] = {
    STRING(Mark, name), NUMBER(Mark, time),
    {0}};
static const Field note_fields[] = {
    ENUM(Note, kind, NOTE_KIND_COUNT), ID(Note, process, PROCESSES), STRING(Note, text),
    NUMBER(Note, time),
    {0}};
static const Field amendment_fields[] = {
    ID(Amendment, task, TASKS), NUMBER(Amendment, flags), NUMBER(Amendment, time),
    NUMBER(Amendment, duration),
    {0}};
static const Field page_fields[] = {
    ID(Page, mapping, MAPPINGS), ENUM(Page, is_private, 2), NUMBER(Page, number),
    {0}};
static const Field read_fields[] = {
    ID(Read, process, PROCESSES), ID(Read, file, FILES), NUMBER(Read, offset), NUMBER(Read, size),
    NUMBER(Read, time),
    {0}};
static const Field release_fields[] = {
    ID(Release, process, PROCESSES), ENUM(Release, count, MAX_RELEASE + 1), NUMBER(Release, first),
    NUMBER(Release, time),
    {0}};
// clang-format on

#define SCHEMA(TABLE, Row, accessor) {sizeof(Row), accessor##_fields},
const Schema schemas[TABLE_COUNT] = {FOR_EACH_TABLE(SCHEMA)};

size_t schema_field_count(const Schema *schema) {
    size_t count = 0;
    while (schema->fields[count].size)
        count++;
    return count;
}
