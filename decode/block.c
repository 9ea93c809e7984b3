#include "decode/block.h"

#include "decode/batch.h"

#include <unistd.h>
#include <xxhash.h>

static uint32_t checksum(const void *bytes, size_t size) {
    return (uint32_t)XXH3_64bits(bytes, size);
}

static uint32_t header_sum(const BlockHeader *header) {
    return checksum(header, offsetof(BlockHeader, header_sum));
}

BlockHeader block_header(uint32_t type, uint32_t count, const GByteArray *payload) {
    BlockHeader header = {type, count, payload->len, checksum(payload->data, payload->len)};
    header.header_sum = header_sum(&header);
    return header;
}

static ReadResult read_exactly(int fd, void *bytes, size_t size, uint64_t offset) {
    ssize_t got = pread(fd, bytes, size, (off_t)offset);
    return got < 0 ? READ_DAMAGED : (size_t)got < size ? READ_SHORT : READ_OK;
}

ReadResult block_read_header(int fd, uint64_t offset, Block *block) {
    BlockHeader *header = &block->header;
    block->offset = offset + sizeof *header;
    ReadResult result = read_exactly(fd, header, sizeof *header, offset);
    if (result != READ_OK)
        return result;
    bool sound = header->header_sum == header_sum(header) && header->size <= MAX_PAYLOAD &&
                 header->count <= BATCH_CAPACITY;
    return sound ? READ_OK : READ_DAMAGED;
}

ReadResult block_read_payload(int fd, const Block *block, GByteArray *buffer, Cursor *payload) {
    size_t size = block->header.size;
    g_byte_array_set_size(buffer, size + 1); // never empty, so never NULL
    *payload = (Cursor){buffer->data, size};
    ReadResult result = read_exactly(fd, buffer->data, size, block->offset);
    if (result != READ_OK)
        return result;
    return checksum(buffer->data, size) == block->header.payload_sum ? READ_OK : READ_DAMAGED;
}
