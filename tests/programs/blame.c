// Each function that is not inlined is to blame for PAGES faults, taken in a different way.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 100, SIZE = PAGES * PAGE };

static _Alignas(PAGE) volatile char zeroed_array[SIZE];
static _Alignas(PAGE) volatile char filled_array[SIZE] = {1};
static _Alignas(PAGE) const char constant_array[SIZE] = {1};
static volatile size_t size = SIZE;
static void *volatile kept;

static char *fresh_pages(void) {
    return mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) static void through_memset(void) {
    char *pages = fresh_pages();
    memset(pages, 1, size); // the line of the call
    kept = pages;
}

__attribute__((noinline)) static void through_malloc(void) {
    for (int i = 0; i < PAGES + 2; i++)
        kept = malloc(PAGE - 16);
}

// In a static link this lies among libc's own reserved names.
__attribute__((noinline)) static void __directly(void) {
    for (size_t at = 0; at < size; at += PAGE) {
        zeroed_array[at] = 1; // the line of the store
        filled_array[at] = ((const volatile char *)constant_array)[at];
    }
}

// A user's ring holds only some 250 whole stacks, so the recorder gets time to empty it.
__attribute__((noinline)) static void outer(void) {
    enum { REST_US = 10000 };
    through_memset();
    usleep(REST_US);
    through_malloc();
    usleep(REST_US);
    __directly();
    kept = NULL;
}

int main(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    outer();
    return kept != NULL;
}
