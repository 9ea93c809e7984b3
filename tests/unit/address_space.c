#include "decode/address_space.h"
#include "tests/unit/suite.h"

enum { ADDRESSES = 64 };

START_TEST(agrees_with_an_array_of_addresses) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(AddressSpace) space = address_space_new();
    uint32_t expected[ADDRESSES] = {0};
    for (int step = 0; step < 300; step++) {
        int start = g_rand_int_range(random, 0, ADDRESSES);
        int end = g_rand_int_range(random, start, MIN(start + 12, ADDRESSES) + 1);
        uint32_t mapping = g_rand_int_range(random, 0, 4);
        address_space_set(space, start, end, mapping);
        for (int address = start; address < end; address++)
            expected[address] = mapping;
        g_autoptr(AddressSpace) copy = address_space_copy(space);
        for (int address = 0; address < ADDRESSES; address++) {
            const Piece *piece = address_space_find(step % 2 ? space : copy, address);
            ck_assert_uint_eq(piece ? piece->mapping : 0, expected[address]);
        }
    }
}
END_TEST

SUITE(address_space, agrees_with_an_array_of_addresses);
