// A column is stored as its values or as the steps between them, whichever compresses better. The
// least of those numbers is subtracted, and the rest is split into planes of one byte each: the
// high planes are nearly constant, and zstd gives each plane an entropy code of its own.
#include "decode/column.h"

#include "decode/batch.h"
#include "decode/cpu.h"

#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY // for the name of one parameter
#include <zstd.h>

enum { FORM_PLANES = 0xf, FORM_STEPS = 0x10, FORM_ZSTD = 0x20 };
enum {
    TRIAL_LENGTH = 2048,   // values on which the two forms are compared
    OWN_CODE_LENGTH = 256, // a shorter plane does not repay a code table
    COMPRESSION_LEVEL = 1,
};

struct Coder {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    bool is_hasty;
    uint64_t numbers[BATCH_CAPACITY];
    uint8_t planes[8 * BATCH_CAPACITY];
    uint8_t packed[ZSTD_COMPRESSBOUND(8 * BATCH_CAPACITY) + 256];
};

typedef struct {
    unsigned form;
    uint64_t first, least;
    const uint8_t *bytes;
    size_t size;
} Packed;

Coder *coder_new(void) {
    return g_new0(Coder, 1);
}

void coder_free(Coder *coder) {
    if (!coder)
        return;
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    g_free(coder);
}

void coder_set_haste(Coder *coder, bool is_hasty) {
    coder->is_hasty = is_hasty;
}

static uint64_t zigzag(uint64_t step) {
    return step << 1 ^ (uint64_t)((int64_t)step >> 63);
}

static uint64_t unzigzag(uint64_t number) {
    return number >> 1 ^ -(number & 1);
}

typedef struct {
    uint64_t least, most;
} Extent;

// Stores each value, or each step to the next, as a number.
#define DEFINE_GATHER(name, Type)                                                                  \
    VECTORISED static Extent name(uint64_t *restrict numbers, const Type *restrict values,         \
                                  size_t count, bool as_steps) {                                   \
        uint64_t least = UINT64_MAX, most = 0;                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            numbers[i] = as_steps ? zigzag((uint64_t)values[i + 1] - values[i]) : values[i];       \
            least = MIN(least, numbers[i]);                                                        \
            most = MAX(most, numbers[i]);                                                          \
        }                                                                                          \
        return (Extent){least, most};                                                              \
    }
DEFINE_GATHER(gather_narrow, uint32_t) // NOLINT(bugprone-macro-parentheses)
DEFINE_GATHER(gather_wide, uint64_t)   // NOLINT(bugprone-macro-parentheses)

// Two planes at once, because narrowing the numbers is most of the work.
VECTORISED static void split_planes(uint8_t *restrict low, uint8_t *restrict high,
                                    const uint64_t *restrict numbers, size_t count, uint64_t least,
                                    unsigned shift) {
    for (size_t i = 0; i < count; i++) {
        uint16_t both = (uint16_t)((numbers[i] - least) >> shift);
        low[i] = (uint8_t)both;
        high[i] = (uint8_t)(both >> 8);
    }
}

VECTORISED static bool is_noisy(const uint8_t *plane, size_t count) {
    uint32_t changes = 0;
    for (size_t i = 2; i < MIN(count, TRIAL_LENGTH); i++)
        changes += plane[i] != plane[i - 2];
    return changes > TRIAL_LENGTH / 16;
}

// Seeking matches in noise takes most of zstd's time and gains little, so in haste each plane is a
// frame of its own, and a noisy one gets only the entropy code. Frames decode as one.
static size_t compress_hastily(Coder *coder, unsigned planes, size_t count) {
    size_t size = 0;
    for (const uint8_t *plane = coder->planes; planes--; plane += count) {
        ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
        ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_targetLength,
                               is_noisy(plane, count) ? ZSTD_TARGETLENGTH_MAX : 0);
        size_t added = ZSTD_compress2(coder->compressor, coder->packed + size,
                                      sizeof coder->packed - size, plane, count);
        if (ZSTD_isError(added))
            return SIZE_MAX;
        size += added;
    }
    return size;
}

// Returns the size, or one that is no gain if zstd fails.
static size_t compress_planes(Coder *coder, unsigned planes, size_t count) {
    if (!coder->compressor)
        coder->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_reset(coder->compressor, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    if (coder->is_hasty)
        return compress_hastily(coder, planes, count);
    ZSTD_CCtx_setPledgedSrcSize(coder->compressor, planes * count);
    ZSTD_outBuffer out = {coder->packed, sizeof coder->packed, 0};
    ZSTD_EndDirective between = count >= OWN_CODE_LENGTH ? ZSTD_e_flush : ZSTD_e_continue;
    for (unsigned plane = 0; plane < planes; plane++) {
        ZSTD_inBuffer in = {coder->planes + plane * count, count, 0};
        if (ZSTD_isError(ZSTD_compressStream2(coder->compressor, &out, &in,
                                              plane + 1 == planes ? ZSTD_e_end : between)))
            return SIZE_MAX;
    }
    return out.pos;
}

// The result points into the coder.
static Packed pack(Coder *coder, const void *values, size_t width, size_t count, bool as_steps) {
    uint64_t first = width == 8 ? *(const uint64_t *)values : *(const uint32_t *)values;
    if (!as_steps && !memcmp(values, (const char *)values + width, (count - 1) * width))
        return (Packed){.least = first};
    count -= as_steps;
    Extent extent = width == 8 ? gather_wide(coder->numbers, values, count, as_steps)
                               : gather_narrow(coder->numbers, values, count, as_steps);
    Packed packed = {as_steps ? FORM_STEPS : 0, first, extent.least};
    if (extent.most == extent.least)
        return packed;

    unsigned planes = (g_bit_storage(extent.most - extent.least) + 7) / 8;
    for (unsigned plane = 0; plane < planes; plane += 2)
        split_planes(coder->planes + plane * count, coder->planes + (plane + 1) * count,
                     coder->numbers, count, extent.least, 8 * plane);
    size_t compressed = compress_planes(coder, planes, count);
    bool gains = compressed < planes * count;
    packed.form |= planes | (gains ? FORM_ZSTD : 0);
    packed.bytes = gains ? coder->packed : coder->planes;
    packed.size = gains ? compressed : planes * count;
    return packed;
}

static bool steps_are_smaller(Coder *coder, const void *values, size_t width, size_t count) {
    size_t length = MIN(count, TRIAL_LENGTH);
    const char *middle = (const char *)values + (count - length) / 2 * width;
    size_t plain = pack(coder, middle, width, length, false).size;
    return plain && pack(coder, middle, width, length, true).size < plain;
}

void column_append(Coder *coder, GByteArray *out, const void *values, size_t width, size_t count) {
    Packed packed = {0};
    if (values && count)
        packed = pack(coder, values, width, count, steps_are_smaller(coder, values, width, count));
    append_varint(out, packed.form);
    append_varint(out, packed.least);
    if (packed.form & FORM_STEPS)
        append_varint(out, packed.first);
    if (packed.form & FORM_PLANES) {
        append_varint(out, packed.size);
        g_byte_array_append(out, packed.bytes, packed.size);
    }
}

// The planes of `count` numbers, or NULL if they are not what the column says.
static const uint8_t *unpack_planes(Coder *coder, const Packed *packed, size_t count) {
    size_t size = (packed->form & FORM_PLANES) * count;
    if (!(packed->form & FORM_ZSTD))
        return packed->size == size ? (size ? packed->bytes : coder->planes) : NULL;
    if (!coder->decompressor)
        coder->decompressor = ZSTD_createDCtx();
    size_t got =
        ZSTD_decompressDCtx(coder->decompressor, coder->planes, size, packed->bytes, packed->size);
    return got == size ? coder->planes : NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_JOIN(name, Type)                                                                    \
    static void name(Type *restrict out, const uint8_t *restrict bytes, unsigned planes,           \
                     size_t count, Type least) {                                                   \
        for (size_t i = 0; i < count; i++)                                                         \
            out[i] = least;                                                                        \
        for (unsigned plane = 0; plane < planes && plane < sizeof(Type); plane++)                  \
            for (size_t i = 0; i < count; i++)                                                     \
                out[i] += (Type)bytes[plane * count + i] << 8 * plane;                             \
    }
DEFINE_JOIN(join_narrow, uint32_t)
DEFINE_JOIN(join_wide, uint64_t)
// NOLINTEND(bugprone-macro-parentheses)

static void sum_steps(void *values, size_t width, size_t count, uint64_t value,
                      const uint64_t *steps) {
    for (size_t i = 0; i < count; value += unzigzag(steps[i++]))
        if (width == 4)
            ((uint32_t *)values)[i] = (uint32_t)value;
        else
            ((uint64_t *)values)[i] = value;
}

void column_read(Coder *coder, Cursor *cursor, void *values, size_t width, size_t count) {
    Packed packed = {.form = (unsigned)cursor_varint(cursor)};
    packed.least = cursor_varint(cursor);
    bool as_steps = packed.form & FORM_STEPS;
    unsigned planes = packed.form & FORM_PLANES;
    packed.first = as_steps ? cursor_varint(cursor) : 0;
    packed.size = planes ? cursor_varint(cursor) : 0;
    packed.bytes = cursor_take(cursor, packed.size);
    if (cursor->broken || !values || !count)
        return;

    const uint8_t *bytes = planes <= 8 ? unpack_planes(coder, &packed, count - as_steps) : NULL;
    if (!bytes) {
        cursor->broken = true;
    } else if (as_steps) {
        join_wide(coder->numbers, bytes, planes, count - 1, packed.least);
        sum_steps(values, width, count, packed.first, coder->numbers);
    } else if (width == 4) {
        join_narrow(values, bytes, planes, count, (uint32_t)packed.least);
    } else {
        join_wide(values, bytes, planes, count, packed.least);
    }
}
