// Which mapping each address of one process belongs to, at one moment of the recording.
#pragma once

#include <glib.h>
#include <stdint.h>

// What is left of a Mapping after later calls have cut into it.
typedef struct {
    uint64_t start, end;
    uint32_t mapping;
} Piece;

typedef struct AddressSpace AddressSpace;

AddressSpace *address_space_new(void);
AddressSpace *address_space_copy(const AddressSpace *original);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

// Replaces whatever lies in the range; mapping 0 leaves a hole. Earlier Piece pointers die.
void address_space_set(AddressSpace *space, uint64_t start, uint64_t end, uint32_t mapping);

// The piece that holds the address, the first one that ends above it, and the last one that ends
// at or below it. Each is NULL where there is none.
const Piece *address_space_find(AddressSpace *space, uint64_t address);
const Piece *address_space_from(const AddressSpace *space, uint64_t address);
const Piece *address_space_below(const AddressSpace *space, uint64_t address);
