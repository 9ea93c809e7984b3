#include "src/convert/perf_line.h"

#include "src/convert/number.h"

#include <string.h>

// perf pads an address to this width, which is what tells a short one from a period or a tid.
enum { ADDRESS_WIDTH = 16, SHORTEST_PADDED = 4, SHORTEST_UNPADDED = 8 };

typedef struct {
    char *padding, *start, *end; // start == end past the last word
} Word;

static Word word_at(char *text) {
    char *start = text + strspn(text, " \t");
    return (Word){text, start, start + strcspn(start, " \t")};
}

static bool is_number(Word word, unsigned radix, uint64_t *number) {
    return scan_number(word.start, radix, number) == word.end;
}

static bool is_address(Word word) {
    uint64_t address;
    size_t length = word.end - word.start;
    return is_number(word, 16, &address) &&
           (length >= SHORTEST_UNPADDED ||
            (word.end - word.padding >= ADDRESS_WIDTH && (length >= SHORTEST_PADDED || !address)));
}

// "1862.164975:"
static bool parse_time(Word word, uint64_t *time) {
    uint64_t seconds, fraction;
    const char *point = scan_number(word.start, 10, &seconds);
    const char *colon = point && *point == '.' ? scan_number(point + 1, 10, &fraction) : NULL;
    if (colon != word.end - 1 || *colon != ':' || colon - point > 10 || seconds > UINT32_MAX)
        return false;
    for (ptrdiff_t digits = colon - point - 1; digits < 9; digits++)
        fraction *= 10;
    *time = seconds * 1000000000 + fraction;
    return true;
}

// "7768" or "7768/7770"
static bool parse_ids(Word word, PerfLine *sample) {
    uint64_t pid = 0, tid;
    const char *end = scan_number(word.start, 10, &tid);
    if (end && *end == '/') {
        pid = tid;
        end = scan_number(end + 1, 10, &tid);
    }
    if (end != word.end || pid > INT32_MAX || tid > INT32_MAX)
        return false;
    sample->pid = pid;
    sample->tid = tid;
    return true;
}

// The words before `end`. A command may hold spaces and numbers, so before a time the last number
// is the tid. With no time between them, a period may follow the tid, and is padded wider.
static void parse_task(char *line, const char *end, PerfLine *sample) {
    char *command_end = line;
    for (Word word = word_at(line); word.start < end; word = word_at(word.end)) {
        bool is_period = !sample->has_time && word.end - word.padding >= 10;
        if (!is_period && parse_ids(word, sample))
            command_end = word.padding;
    }
    if (command_end > line) {
        *command_end = 0;
        sample->command = word_at(line).start;
    }
}

// "ADDRESS SYMBOL+0xOFFSET (FILE)", where both names may hold spaces and parentheses.
static PerfPlace parse_place_words(Word word, char *end) {
    PerfPlace place = {.symbol = "", .file = ""};
    is_number(word, 16, &place.address);
    char *text = MIN(word.end + 1, end);
    *end = 0;
    text = g_strstrip(text);
    end = text + strlen(text);
    for (char *open = text; end > text && end[-1] == ')' && (open = strchr(open, '(')); open++)
        if ((open == text || open[-1] == ' ') && strchr("/[", open[1])) {
            place.file = open + 1;
            *open = end[-1] = 0;
            break;
        }
    uint64_t offset;
    char *plus = strrchr(g_strchomp(text), '+');
    if (plus && parse_number(plus + 1, 0, &offset)) {
        place.offset = offset;
        *plus = 0;
    }
    place.symbol = text;
    return place;
}

static Word find_address(Word word) {
    while (*word.start && !is_address(word))
        word = word_at(word.end);
    return word;
}

static Word find_time(char *line, uint64_t *time) {
    Word word = word_at(line);
    while (*word.start && !parse_time(word, time))
        word = word_at(word.end);
    return word;
}

bool perf_parse_sample(char *line, PerfLine *sample) {
    *sample = (PerfLine){"", ""};
    Word time = find_time(line, &sample->time);
    sample->has_time = *time.start;
    Word word = word_at(sample->has_time ? time.end : line), event = {0};
    for (; *word.start && !event.start && !is_address(word); word = word_at(word.end))
        if (word.end[-1] == ':')
            event = word;
    uint64_t address;
    if (!is_number(word, 16, &address))
        return false;

    Word second = find_address(word_at(word.end));
    if (*second.start)
        sample->places[1] = parse_place_words(second, strchr(second.end, 0));
    sample->place_count = second.start == second.end ? 1 : 2;
    sample->places[0] = parse_place_words(word, second.padding);
    parse_task(line,
               sample->has_time ? time.start
               : event.start    ? event.start
                                : word.start,
               sample);
    if (event.start) {
        event.end[-1] = 0;
        sample->event = event.start;
    }
    return true;
}

bool perf_parse_frame(char *line, PerfPlace *frame) {
    Word word = word_at(line);
    uint64_t number;
    if (!is_number(word, 16, &number) || *find_time(line, &number).start)
        return false;
    *frame = parse_place_words(word, strchr(word.end, 0));
    return true;
}
