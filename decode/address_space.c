#include "decode/address_space.h"

struct AddressSpace {
    GTree *pieces; // keys only, ordered by their end
    const Piece *recent;
};

static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *unused) {
    const Piece *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

static void insert(AddressSpace *space, Piece piece) {
    g_tree_insert(space->pieces, g_memdup2(&piece, sizeof piece), NULL);
}

static Piece *piece_at(GTreeNode *node) {
    return node ? g_tree_node_key(node) : NULL;
}

static GTreeNode *node_from(const AddressSpace *space, uint64_t address) {
    return g_tree_upper_bound(space->pieces, &(Piece){.end = address});
}

AddressSpace *address_space_new(void) {
    AddressSpace *space = g_new0(AddressSpace, 1);
    space->pieces = g_tree_new_full(compare_ends, NULL, g_free, NULL);
    return space;
}

AddressSpace *address_space_copy(const AddressSpace *original) {
    AddressSpace *space = address_space_new();
    for (GTreeNode *node = g_tree_node_first(original->pieces); node; node = g_tree_node_next(node))
        insert(space, *piece_at(node));
    return space;
}

void address_space_free(AddressSpace *space) {
    if (!space)
        return;
    g_tree_destroy(space->pieces);
    g_free(space);
}

void address_space_set(AddressSpace *space, uint64_t start, uint64_t end, uint32_t mapping) {
    if (start >= end)
        return;
    space->recent = NULL;
    for (Piece *old; (old = piece_at(node_from(space, start))) && old->start < end;) {
        Piece before = {old->start, start, old->mapping};
        if (old->end > end)
            old->start = end;
        else
            g_tree_remove(space->pieces, old);
        if (before.start < before.end)
            insert(space, before);
    }
    if (mapping)
        insert(space, (Piece){start, end, mapping});
}

const Piece *address_space_find(AddressSpace *space, uint64_t address) {
    const Piece *piece = space->recent;
    if (piece && piece->start <= address && address < piece->end)
        return piece;
    piece = address_space_from(space, address);
    if (!piece || piece->start > address)
        return NULL;
    return space->recent = piece;
}

const Piece *address_space_from(const AddressSpace *space, uint64_t address) {
    return piece_at(node_from(space, address));
}

const Piece *address_space_below(const AddressSpace *space, uint64_t address) {
    GTreeNode *above = node_from(space, address);
    return piece_at(above ? g_tree_node_previous(above) : g_tree_node_last(space->pieces));
}
