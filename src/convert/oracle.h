// A record of libCacheSim's oracleGeneral format, which is little-endian and has no header.
#pragma once

#include <stdint.h>

typedef struct __attribute__((packed)) {
    uint32_t time;
    uint64_t id;
    uint32_t size;
    int64_t next; // the position, from 1, of the next access to this id; -1 if there is none
} OracleRecord;
