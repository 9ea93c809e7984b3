#!/usr/bin/env bash
# Usage: many-functions.sh COUNT BYTES. Prints a C program with COUNT functions f0, f1... of about
# BYTES each. It calls every 20th in a shuffled order, and prints their names as it does.
set -euo pipefail
awk -v count="$1" -v bytes="$2" 'BEGIN {
    print "#include <stdio.h>"
    for (i = 0; i < count; i++)
        printf "void f%d(void) { __asm__(\".skip %d, 0x90\"); puts(\"f%d\"); }\n", i, bytes, i
    print "void (*volatile all[])(void) = {"
    for (i = 0; i < count; i++)
        printf "f%d,\n", i
    print "};"
    called = count / 20
    printf "int main(void) { for (int i = 0; i < %d; i++) all[i * 7919 %% %d * 20](); }\n", called, called
}'
