// The framing of a trace file: a header, then checksummed blocks. See docs/file-format.md.
#pragma once

#include "decode/cursor.h"

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "headers are stored as they lie in memory");

#define TRACE_MAGIC "\x89PTRACE\n"
enum { FORMAT_VERSION = 1, MAX_PAYLOAD = 32 << 20 };
// The weight of strings and rows is about the memory that they take. It is bound to the file's
// size, so that a small file cannot fill memory. The writer pads what compresses better than that.
enum { FREE_WEIGHT = 64 << 20, WEIGHT_PER_FILE_BYTE = 4096 };

typedef struct {
    char magic[8];
    uint32_t version;
} FileHeader;

typedef enum {
    BLOCK_END = 1,
    BLOCK_RECORDS,
    BLOCK_STRINGS,
    BLOCK_PADDING,
    BLOCK_FIRST_TABLE = 16, // plus a TableId
} BlockType;

typedef struct {
    uint32_t type;
    uint32_t count; // of records, strings or rows
    uint32_t size;  // of the payload that follows
    uint32_t payload_sum, header_sum;
} BlockHeader;

// Where a block's payload lies in the file.
typedef struct {
    BlockHeader header;
    uint64_t offset;
} Block;

BlockHeader block_header(uint32_t type, uint32_t count, const GByteArray *payload);

typedef enum { READ_OK, READ_SHORT, READ_DAMAGED } ReadResult;

ReadResult block_read_header(int fd, uint64_t offset, Block *block);
// The cursor points into `buffer`.
ReadResult block_read_payload(int fd, const Block *block, GByteArray *buffer, Cursor *payload);
