load common

# Takes the build as it is, whatever flags made it.
make_here() {
    MAKEFLAGS='' make -s -C "$ROOT" -o all BUILD="$BUILD" DESTDIR="$SCRATCH/a stage" PREFIX=/opt/p "$@"
}

@test "make install stages everything under DESTDIR, and uninstall takes away only that" {
    make_here install
    cd "a stage/opt/p"
    contains "$(bin/ptrace --version)" ptrace
    ls lib/libptrac{,-read}.{a,so,so.1} include/ptrac/{ptrac,read}.h share/ptrace/keys.{bash,zsh} \
        share/emacs/site-lisp/ptrace.el share/vim/vimfiles/{plugin,autoload}/ptrace.vim \
        share/man/man1/ptrace{,-run}.1 share/doc/ptrace/{README.md,docs/questions.md}
    equal "$(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs ptrac | xargs)" \
        "-I/opt/p/include -L/opt/p/lib -lptrac"
    touch lib/other share/ptrace/other
    make_here uninstall
    equal "$(find . ! -type d | sort | xargs)" "./lib/other ./share/ptrace/other"
}

@test "the examples build with pkg-config, as C and C++, shared and static" {
    needs faults
    make_here install DESTDIR="$SCRATCH/stage"
    local lib=$SCRATCH/stage/opt/p/lib flags sanitizers=()
    export PKG_CONFIG_LIBDIR=$lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$SCRATCH/stage LD_LIBRARY_PATH=$lib
    read -ra flags < <(pkg-config --cflags --libs ptrac)
    cc -std=c99 -pedantic -Wall -Werror "$ROOT/examples/phases.c" -o shared "${flags[@]}"
    cc -static "$ROOT/examples/phases.c" -o static "${flags[@]}"
    printf '#include <ptrac/%s.h>\n' ptrac read >user.cc
    echo 'int main() { return ptrac_mark("x"); }' >>user.cc
    c++ -pedantic -Wall -Werror user.cc -o user "${flags[@]}"
    ./user
    for program in shared static; do
        ./$program
        between "$(records 'select count(*) from t' -i phases.data --region table)" 255 256
    done

    read -ra flags < <(pkg-config --cflags --libs ptrac-read)
    readelf -d "$lib/libptrac-read.so" | grep -q asan && sanitizers=("-fsanitize=address,undefined")
    cc -std=c99 -pedantic -Wall -Werror "${sanitizers[@]}" "$ROOT/examples/hot_pages.c" -o hot "${flags[@]}"
    contains "$(./hot phases.data)" "1: "
    rm "$lib"/libptrac-read.so*
    read -ra flags < <(pkg-config --static --cflags --libs ptrac-read)
    cc "${sanitizers[@]}" "$ROOT/examples/hot_pages.c" -o hot "${flags[@]}"
    contains "$(./hot phases.data)" "1: "
}
