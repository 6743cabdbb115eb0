# Sourced by the other scripts in this folder.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${MISCALL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/miscall}
UV=$ROOT/.venv/bin/uv
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
unset PYTHONPATH

fail() {
    echo "$0: $*" >&2
    exit 1
}

step() {
    echo "== $* (at ${SECONDS} s)"
}

# Show a command's output only if it fails.
quietly() {
    local log
    log=$(mktemp -p "$SCRATCH")
    "$@" > "$log" 2>&1 || { tail -n 100 "$log" >&2; fail "failed: $*"; }
}

# wait_for_all PID...: fails if any of them does, but only once all have ended.
wait_for_all() {
    local job failed=0
    for job; do
        wait "$job" || failed=1
    done
    ((failed == 0)) || fail "some tests failed"
}

# cached NAME COMMAND...: have COMMAND fill the folder $CACHE/NAME, unless an earlier run did.
cached() {
    local folder=$CACHE/$1
    [[ -e $folder/.complete ]] && return
    step "Installing $1 in $CACHE"
    mkdir -p "$CACHE"
    rm -rf "$folder"
    quietly "${@:2}" "$folder"
    touch "$folder/.complete"
}

# Sets SDIST. It is built from a copy, so that leftovers of earlier builds can't hide a missing file.
build_sdist() {
    step "Building the source archive"
    mkdir "$SCRATCH/source"
    git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
        tar -C "$ROOT" --null --ignore-failed-read -T - -cf - | tar -C "$SCRATCH/source" -xf -
    quietly "$UV" build --sdist --python "$ROOT/.venv" -o "$SCRATCH/dist" "$SCRATCH/source"
    SDIST=$(echo "$SCRATCH"/dist/*.tar.gz)
}

# check_installed PREFIX: all six tools of that environment do real work, outside the checkout.
check_installed() {
    quietly env -C "$(mktemp -d -p "$SCRATCH")" -u PYTHONDONTWRITEBYTECODE "PATH=$1/bin:/usr/bin:/bin" \
        bash "$ROOT/recipes/miscall/run_test.sh"
}

[[ -x $UV ]] || fail "the development environment is missing; run this through make"
