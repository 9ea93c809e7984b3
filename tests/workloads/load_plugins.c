// Usage: load_plugins LIBRARY FUNCTION ... Opens each, calls it, prints its address and closes it.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*function)(void) = library ? dlsym(library, argv[i + 1]) : NULL;
        if (!function)
            return 1;
        function();
        printf("%p\n", function);
        dlclose(library);
    }
}
