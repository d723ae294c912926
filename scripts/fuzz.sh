#!/usr/bin/env bash
# Runs each fuzz target for the given time, by default five minutes. A second
# argument is a pattern that picks targets by name. JOBS targets run at once.
set -euo pipefail
cd "$(dirname "$0")/.."
time=${1:-5m} pattern=${2:-^Fuzz}

go test -list "$pattern" work |
  awk '/^Fuzz/ { names[n++] = $1 } /^ok/ { for (i = 0; i < n; i++) print $2, names[i]; n = 0 }' |
  xargs -r -L1 -P"${JOBS:-1}" bash -c '
    if out=$(go test -run "^$" -fuzz "^$3\$" -fuzztime "$0" -fuzzminimizetime 10x -parallel "$1" "$2" 2>&1); then
      echo "ok   $2 $3 $(grep -o "execs: [0-9]*" <<<"$out" | tail -n 1)"
    else
      echo "FAIL $2 $3"; tail -n 40 <<<"$out"; exit 1
    fi' "$time" "$((($(getconf _NPROCESSORS_ONLN) + ${JOBS:-1} - 1) / ${JOBS:-1}))"
