// A child's collection writes to Boehm's mark bits, which it shares with its parent.
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

// Declared here so that linting needs no libgc-dev.
void GC_init(void);
void *GC_malloc(size_t size);
void GC_gcollect(void);

static void **volatile kept;

__attribute__((noinline)) static void grow(void) {
    void **node = GC_malloc(64);
    *node = kept;
    kept = node;
}

int main(void) {
    GC_init();
    for (int i = 0; i < 300000; i++)
        grow();
    if (fork())
        wait(NULL);
    else
        GC_gcollect();
}
