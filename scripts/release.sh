#!/usr/bin/env bash
# Tags the three modules at one version, each after the ones that it requires.
# It pushes nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
module=github.com/mcpcordon/mcpcordon
fail() { echo "release: $*" >&2; exit 1; }

version=${1:-}
[[ $version =~ ^v[01]\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "usage: scripts/release.sh v0.1.0"
[ -z "$(git status --porcelain)" ] || fail "the checkout has uncommitted changes"
tags=("$version" "contrib/$version" "examples/$version")
[ -z "$(git tag --list "${tags[@]}")" ] || fail "$version is tagged already"
branch=$(git symbolic-ref --short HEAD) || fail "check out a branch"

start=$(git rev-parse HEAD)
scratch=$(mktemp -d)
finish() {
  if [ $? -ne 0 ]; then
    git tag --list "${tags[@]}" | xargs -r git tag -d >/dev/null
    git reset -q --hard "$start"
    echo "release: failed, and the checkout is as it was" >&2
  fi
  chmod -R u+w "$scratch" && rm -rf "$scratch"
}
trap finish EXIT

# The new tags are not public yet, so Go reads them from this repository. It uses
# a scratch module cache, where a release that is given up does no harm.
export GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOWORK=off GOMODCACHE=$scratch GOPRIVATE=$module
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$module"

# The workspace must stand in for the version that the modules will require.
sed -E "s/ v[^ ]+ => / $version => /" go.work >"$scratch/go.work"
cp "$scratch/go.work" go.work

go build ./...
git tag -a "$version" -m "mcpcordon $version"

required=("$module")
for dir in contrib examples; do
  for path in "${required[@]}"; do
    go -C "$dir" mod edit -require "$path@$version"
  done
  go -C "$dir" mod tidy
  go -C "$dir" build ./...
  git commit -q --allow-empty -am "Require $version in $dir"
  git tag -a "$dir/$version" -m "mcpcordon/$dir $version"
  required+=("$module/$dir")
done

echo "To publish: git push --atomic origin $branch ${tags[*]}"
