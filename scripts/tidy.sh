#!/usr/bin/env bash
# Runs "go mod tidy" in the three modules, passing on any flags (such as -diff).
#
# Tidy ignores go.work, so each module is tidied through a scratch copy of its
# go.mod that points at this checkout. A committed replace would break "go install".
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/mcpcordon/mcpcordon
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GOWORK=off

(cd "$root" && go mod tidy "$@")
for dir in contrib examples; do
  cd "$root/$dir"
  cp go.mod "$scratch/go.mod"
  # The sums of our own modules are written at release. Tidy would drop them.
  touch go.sum
  grep -v "^$module" go.sum >"$scratch/go.sum" || true
  go mod edit -replace "$module=$root" -replace "$module/contrib=$root/contrib" "$scratch/go.mod"
  go mod tidy -modfile "$scratch/go.mod" "$@"
  go mod edit -dropreplace "$module" -dropreplace "$module/contrib" "$scratch/go.mod"
  grep "^$module" go.sum >>"$scratch/go.sum" || true
  case " $* " in
    *" -diff "*) ;;
    *) cp "$scratch/go.mod" "$scratch/go.sum" . ;;
  esac
done
