// Which pages of a file are in memory, asked without bringing any in.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros is a closed one.
typedef struct {
    char *view; // a mapping of the file that is never touched
    uint64_t pages;
} Residency;

// Fails where the answer is unknown: of a file that the caller neither owns nor may write, mincore
// says that every page is resident.
bool residency_open(Residency *residency, int fd, uint64_t pages);
void residency_close(Residency *residency);

// Sets bit 0 of a byte for each resident page, and clears it for the others.
bool residency_read(const Residency *residency, uint64_t first, uint64_t count, uint8_t *bytes);
// How many of the file's pages are resident, or -1 for unknown.
int64_t resident_pages(int fd, uint64_t pages);

uint64_t pages_in_bytes(uint64_t bytes);
