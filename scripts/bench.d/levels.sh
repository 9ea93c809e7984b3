# shellcheck shell=bash
# Levels `touches` and `references`, against the untraced program.

for ((i = 0; i < 120; i++)); do
    echo "int f$i(int *a, int n) { int s = $i; for (int i = 0; i < n; i++) switch (a[i] & 7) {
          case 0: s += a[i] * $i; break; case 1: s ^= a[i / 2]; break;
          case 2: for (int j = 0; j < i; j++) s += a[j] % ($i + 3); break; default: s -= $i; }
          return s; }"
done >big.c
compile='gcc -O2 -c big.c -o /dev/null'
# A user's `find` fails on folders that it may not read.
find='find /usr -type d ! -readable -prune -o -print'

# compare WHO PREFIX
compare() {
    local command native traced
    for command in "$find" "$compile"; do
        read -r native traced < <(medians "$2 $command" \
            "$2 ./ptrace run -o $1.data --level touches -- $command")
        row "${command%% *} at touches, as $1" "$traced" "$native" s 1.5
    done
}

cp "$ROOT/build/ptrace" .
compare "$(id -un)" env
if ((EUID == 0)); then
    chmod 755 .. && chmod 777 .
    compare nobody "setpriv --reuid nobody --regid nogroup --clear-groups env XDG_RUNTIME_DIR="
fi

for command in "/usr/bin/python3 -c 1" "$compile"; do
    read -r native traced < <(RUNS=1 medians "$command" "ptrace run --level references -- $command")
    row "$(basename "${command%% *}") at references" "$traced" "$native" s -
done
