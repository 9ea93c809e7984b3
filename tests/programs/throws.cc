// Exceptions that pass through several instrumented frames.
static volatile long sink;

[[gnu::noinline]] void thrower(int depth) {
    if (depth == 3)
        throw depth;
    thrower(depth + 1);
    sink = sink + 1;
}

[[gnu::noinline]] void after_catch() {
    volatile unsigned char large[2000] = {};
    sink = large[sink % 2000];
}

[[gnu::noinline]] void catcher() {
    for (int i = 0; i < 100; i++) {
        try {
            thrower(1);
        } catch (int) {
            sink = sink + 1;
        }
        after_catch();
    }
}

int main() {
    catcher();
}
