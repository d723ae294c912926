#!/usr/bin/env bash
# Releases a scratch clone of HEAD, and then uses it as a stranger would, outside
# any checkout: first from its git URL, and then from the module zips alone.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/mcpcordon/mcpcordon
version=v0.999.0
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
fail() { echo "check-install: $*" >&2; exit 1; }

git clone -q "$root" "$scratch/repo"
cd "$scratch/repo"
git checkout -q -B scratch
git config user.name "Scratch release"
git config user.email scratch@example.invalid
scripts/release.sh "$version" >/dev/null 2>"$scratch/log" || fail "$(cat "$scratch/log")"
go list work >/dev/null # the workspace still resolves

# snippet N prints the Nth Go block of the README.
snippet() { awk -v n="$1" '/^```/ { inside = /^```go/ && ++seen == n; next } inside' "$scratch/repo/README.md"; }

adopt() {
  mkdir "$scratch/$1" && cd "$scratch/$1"
  cat >main.go <<GO
package main

import (
	"context"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"$module"
	"$module/provenance"
)

$(snippet 1)

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "adopter"}, nil)
	for name := range tools {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
	}
	return server
}

func main() {
	server := newServer()
	$(snippet 2)
	server.Run(context.Background(), &mcp.StdioTransport{})
}
GO
  printf 'package main\n\nimport (\n\t"testing"\n\n\t"%s/provenance/provenancetest"\n)\n\n%s\n' "$module" "$(snippet 3)" >main_test.go
  go mod init example.invalid/adopter
  go get "$module"
  go mod tidy
  go test -trimpath .
  go build -trimpath -o adopter .

  # Whatever only contrib or examples requires must stay out of the importer's graph.
  requirements() { go mod edit -json "$1" | awk -F'"' '/"Require"/ { on = 1 } on && /"Path"/ { print $4 }'; }
  heavy=$(for dir in contrib examples; do requirements "$scratch/repo/$dir/go.mod"; done | sort -u |
    grep -vxFf <(echo "$module"; GOWORK=off go -C "$scratch/repo" mod graph | tr ' ' '\n' | cut -d@ -f1))
  grep -q sqlite <<<"$heavy" || fail "the list of heavy modules is wrong"
  ! go list -m all | cut -d' ' -f1 | grep -xFf <(echo "$heavy") || fail "the importer depends on the modules above"

  export GOBIN=$PWD/bin
  for program in cmd/mcpcordon examples/searchserver examples/hugoserver; do
    go install -trimpath "$module/$program@latest"
  done
  for check in ./adopter:site_rendered_public_untrusted bin/searchserver:get_preview bin/hugoserver:delete_page; do
    bin/mcpcordon pin -lock tools.lock -- "${check%:*}"
    bin/mcpcordon verify -lock tools.lock -- "${check%:*}"
    grep -q "${check#*:}" tools.lock || fail "${check%:*} does not list ${check#*:}"
  done
}

proxies="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOMODCACHE=$scratch/modules GONOSUMDB=$module
from() {
  (adopt "$1") >"$scratch/log" 2>&1 &
  wait $! || fail "from $1: $(tail -n 30 "$scratch/log")"
  echo "ok   installed from $1"
}

GOPROXY=$proxies GONOPROXY=$module GIT_CONFIG_COUNT=1 \
  GIT_CONFIG_KEY_0="url.file://$scratch/repo.insteadOf" GIT_CONFIG_VALUE_0="https://$module" from git

# That run left the zips in its cache, which has the layout of a proxy.
mv "$GOMODCACHE/cache/download" "$scratch/proxy"
chmod -R u+w "$GOMODCACHE" && rm -rf "$GOMODCACHE"
GOPROXY=file://$scratch/proxy GOSUMDB=off from zips
