# For tests that drive Chromium.
load ../e2e/common

setup_file() {
    NODE_PATH=$("$ROOT/scripts/page-tools/install")/node_modules
    CHROMIUM=${CHROMIUM:-$(command -v chromium)}
    export NODE_PATH CHROMIUM
}

# browse URL <SCRIPT: see browser.cjs.
browse() {
    node "$ROOT/tests/heavy/browser.cjs" "$1" "$(cat)"
}
