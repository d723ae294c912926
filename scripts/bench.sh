#!/usr/bin/env bash
# Runs the benchmarks and prints the tables of docs/performance.md. It takes about
# ten minutes, on a machine that is otherwise idle. The raw results go to standard error.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${MCPCORDON_CORPUS:?must name the directory that go doc ./internal/corpus describes}"

run() { go test -run '^$' -bench "$2" -benchtime "$3" "$1"; }
{
  run ./sanitize 'Mark|Text|PerRuneFilter' 200ms
  run ./sanitize 'Worst|NormAlone' 100ms
  run . 'RoundTrip/././^(500|20480)B' 5s
  run . 'RoundTrip/././^[0-9]{6,}B' 20s
  run . Protect 3s
  run ./toolregistry . 5s
  run ./confirm MillionPrompts 1x
  run ./examples/searchserver Search 100x
  run ./examples/searchserver Index 3x
  run ./examples/hugoserver LargeSite 10x
} | tee /dev/stderr | awk -f scripts/bench.awk
