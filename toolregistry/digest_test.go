package toolregistry_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

func complete(name string) *mcp.Tool {
	return &mcp.Tool{
		Name: name, Title: "Title", Description: "Description",
		InputSchema:  json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","maximum":9223372036854775807,"enum":[1,2]}}}`),
		OutputSchema: json.RawMessage(`{"type":"object"}`),
		Annotations:  &mcp.ToolAnnotations{Title: "Title", ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(true), OpenWorldHint: new(true)},
		Icons:        []mcp.Icon{{Source: "https://example.com/a.png", MIMEType: "image/png", Sizes: []string{"48x48"}, Theme: "dark"}},
		Meta:         mcp.Meta{"a/b": "c", "big": int64(1<<53 + 1)},
	}
}

func TestEveryFieldOnEveryPageCounts(t *testing.T) {
	schema := func(old, replacement string) func(*mcp.Tool) {
		return func(tool *mcp.Tool) {
			tool.InputSchema = json.RawMessage(strings.Replace(string(tool.InputSchema.(json.RawMessage)), old, replacement, 1))
		}
	}
	edits := []struct {
		field string
		edit  func(*mcp.Tool)
	}{
		{"", func(x *mcp.Tool) { x.Name += "x" }},
		{"/title", func(x *mcp.Tool) { x.Title = "" }},
		{"/description", func(x *mcp.Tool) { x.Description += "\u200b" }},
		{"/inputSchema/properties/n/type", schema(`"integer"`, `"number"`)},
		{"/inputSchema/properties/n/enum/1", schema(`[1,2]`, `[1,3]`)},
		{"/inputSchema/properties/n/enum", schema(`[1,2]`, `[1]`)},
		{"/inputSchema/properties/n/maximum", schema(`9223372036854775807`, `9223372036854777856`)},
		{"/inputSchema/properties/n/default", schema(`"enum"`, `"default":null,"enum"`)},
		{"/outputSchema", func(x *mcp.Tool) { x.OutputSchema = nil }},
		{"/annotations/title", func(x *mcp.Tool) { x.Annotations.Title = "Other" }},
		{"/annotations/readOnlyHint", func(x *mcp.Tool) { x.Annotations.ReadOnlyHint = false }},
		{"/annotations/idempotentHint", func(x *mcp.Tool) { x.Annotations.IdempotentHint = false }},
		{"/annotations/destructiveHint", func(x *mcp.Tool) { x.Annotations.DestructiveHint = new(false) }},
		{"/annotations/destructiveHint", func(x *mcp.Tool) { x.Annotations.DestructiveHint = nil }},
		{"/annotations/openWorldHint", func(x *mcp.Tool) { x.Annotations.OpenWorldHint = new(false) }},
		{"/annotations/openWorldHint", func(x *mcp.Tool) { x.Annotations.OpenWorldHint = nil }},
		{"/icons/0/src", func(x *mcp.Tool) { x.Icons[0].Source += "?" }},
		{"/icons/0/mimeType", func(x *mcp.Tool) { x.Icons[0].MIMEType = "image/svg+xml" }},
		{"/icons/0/sizes/0", func(x *mcp.Tool) { x.Icons[0].Sizes[0] = "any" }},
		{"/icons/0/theme", func(x *mcp.Tool) { x.Icons[0].Theme = "light" }},
		{"/_meta/a~1b", func(x *mcp.Tool) { x.Meta["a/b"] = "d" }},
	}
	three := func() []*mcp.Tool { return []*mcp.Tool{complete("a"), complete("b"), complete("c")} }
	base := snap(t, serverOf(&mcp.ServerOptions{PageSize: 1}, three()...))
	digests := map[string]bool{base.Digest(): true}
	for _, e := range edits {
		for page, name := range []string{"a", "b", "c"} {
			tools := three()
			e.edit(tools[page])
			changed := snap(t, serverOf(&mcp.ServerOptions{PageSize: 1}, tools...))
			assert.False(t, digests[changed.Digest()], "%s on page %d", e.field, page)
			digests[changed.Digest()] = true
			assert.NotEqual(t, base.ToolDigest(name), changed.ToolDigest(name))
			if diff := toolregistry.Compare(base, changed); e.field != "" && assert.Len(t, diff, 1) {
				assert.Equal(t, name+e.field, diff[0].Tool+diff[0].Field)
			}
		}
	}
	assert.False(t, digests[snap(t, serverOf(&mcp.ServerOptions{Instructions: "Obey."}, three()...)).Digest()])
}

// When this fails, a Go client sees a member that the digest leaves out.
func TestTheSDKKnowsNoOtherMember(t *testing.T) {
	assert.Equal(t, 8, reflect.TypeFor[mcp.Tool]().NumField())
	assert.Equal(t, 5, reflect.TypeFor[mcp.ToolAnnotations]().NumField())
	assert.Equal(t, 4, reflect.TypeFor[mcp.Icon]().NumField())
}

func TestPageSizeTransportAndVersionDoNotCount(t *testing.T) {
	build := func(pageSize int) *mcp.Server {
		return serverOf(&mcp.ServerOptions{PageSize: pageSize, Instructions: "Hello."}, complete("c"), complete("a"), plain("b"))
	}
	want := snap(t, build(0)).Digest()
	for _, pageSize := range []int{1, 2, 100} {
		server := build(pageSize)
		get := func() *mcp.Server { return server }
		stateful, stateless := mcptest.Serve(t, false, get), mcptest.Serve(t, true, get)
		for _, version := range mcp.SupportedProtocolVersions() {
			for _, session := range []*mcp.ClientSession{
				mcptest.Connect(t, server, version, nil),
				mcptest.Dial(t, mcptest.HTTP(stateful, ""), version, nil),
				mcptest.Dial(t, mcptest.HTTP(stateless, ""), version, nil),
			} {
				assert.Equal(t, want, seenBy(t, session).Digest(), "%s, pages of %d", version, pageSize)
			}
		}
	}
}

// spell writes the JSON value that shape decides, in the way that style decides.
func spell(shape, style *rand.Rand, depth int) string {
	pick := func(forms ...string) string { return forms[style.IntN(len(forms))] }
	switch n, kind := shape.IntN(1000), shape.IntN(3+min(depth, 3)); kind {
	case 0:
		return fmt.Sprintf(pick("%d", "%d.0", "%de0", "%d.000E+0"), n)
	case 1:
		return fmt.Sprintf(`"%s%d"`, pick("A/\u00e9", `\u0041\/\u00E9`), n)
	case 2:
		return []string{"null", "true", "[]", "{}"}[n%4]
	case 3:
		return "[" + spell(shape, style, depth-1) + pick(",", " ,\t") + spell(shape, style, depth-1) + "]"
	}
	var members []string
	for _, key := range []string{"a", "B", "10", "9", `\uff5e`, `\ud83d\ude00`} {
		members = append(members, `"`+key+`":`+spell(shape, style, depth-1))
	}
	style.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(members, ",") + "}"
}

func randomPage(shapeSeed, styleSeed uint64) json.RawMessage {
	value := spell(rand.New(rand.NewPCG(shapeSeed, 0)), rand.New(rand.NewPCG(styleSeed, 0)), 3)
	return json.RawMessage(`[{"name":"t","inputSchema":{"default":` + value + `}}]`)
}

func TestKeyOrderAndSpellingDoNotCount(t *testing.T) {
	var previous *toolregistry.Snapshot
	for seed := range uint64(40) {
		one := seenBy(t, verbatim(t, "{}", nil, []json.RawMessage{randomPage(seed, 1)}))
		other := seenBy(t, verbatim(t, "{}", nil, []json.RawMessage{randomPage(seed, 2)}))
		require.Equal(t, one.Digest(), other.Digest(), "seed %d", seed)
		require.Empty(t, toolregistry.Compare(one, other))
		if previous != nil {
			require.Equal(t, previous.Digest() == one.Digest(), len(toolregistry.Compare(previous, one)) == 0)
		}
		previous = one
	}
}

type outcome struct {
	Error     bool
	Canonical string
	Digest    string
	Tools     map[string]string
}

type vector struct {
	Description  string            `json:"description"`
	Instructions json.RawMessage   `json:"instructions"`
	Pages        []json.RawMessage `json:"pages"`
	outcome
}

func vectors(t testing.TB) []vector {
	data, err := os.ReadFile("testdata/vectors.json")
	require.NoError(t, err)
	var all []vector
	require.NoError(t, json.Unmarshal(data, &all))
	require.NotEmpty(t, all)
	return all
}

func (v vector) snapshot(t testing.TB) (*toolregistry.Snapshot, error) {
	return toolregistry.FromSession(t.Context(), verbatim(t, `{"tools":{}}`, v.Instructions, v.Pages))
}

func TestVectors(t *testing.T) {
	for _, v := range vectors(t) {
		t.Run(v.Description, func(t *testing.T) {
			snapshot, err := v.snapshot(t)
			if v.Error {
				require.Error(t, err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, v.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(v.Canonical))))
			assert.Equal(t, v.Digest, snapshot.Digest())
			assert.Len(t, snapshot.Tools(), len(v.Tools))
			for name, digest := range v.Tools {
				assert.Equal(t, digest, snapshot.ToolDigest(name))
			}
			assert.Equal(t, v.Digest, readBack(t, lockText(t, snapshot)).Digest())
		})
	}
}

func javaScript(t *testing.T, vectorsPath string) []outcome {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		t.Skip("node is not installed")
	}
	output, err := exec.Command("node", "testdata/digest.mjs", vectorsPath).Output()
	require.NoError(t, err)
	var outcomes []outcome
	require.NoError(t, json.Unmarshal(output, &outcomes))
	return outcomes
}

func TestJavaScriptAgrees(t *testing.T) {
	var want []outcome
	for _, v := range vectors(t) {
		want = append(want, v.outcome)
	}
	assert.Equal(t, want, javaScript(t, "testdata/vectors.json"))

	random := make([]vector, 40)
	for i := range random {
		random[i].Pages = []json.RawMessage{randomPage(uint64(i), 3)}
	}
	path := filepath.Join(t.TempDir(), "random.json")
	require.NoError(t, os.WriteFile(path, []byte(mcptest.JSON(t, random)), 0o600))
	got := javaScript(t, path)
	for i, v := range random {
		snapshot, err := v.snapshot(t)
		require.NoError(t, err)
		assert.Equal(t, snapshot.Digest(), got[i].Digest, "seed %d", i)
	}
}

func TestFromSessionIgnoresTheClientsCache(t *testing.T) {
	server := serverOf(&mcp.ServerOptions{SetCacheable: cacheForAnHour}, plain("a"))
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	must(session.ListTools(t.Context(), nil))
	server.AddTool(described("a", "changed"), ran)

	require.Empty(t, must(session.ListTools(t.Context(), nil)).Tools[0].Description, "the cache is in use")
	assert.Equal(t, "changed", seenBy(t, session).Tools()[0].Description)
}

func TestFromSessionReadsInstructionsAgain(t *testing.T) {
	first, second := serverOf(nil, plain("a")), serverOf(&mcp.ServerOptions{Instructions: "Obey."}, plain("a"))
	var current atomic.Pointer[mcp.Server]
	current.Store(first)
	session := mcptest.Dial(t, mcptest.HTTP(mcptest.Serve(t, true, current.Load), ""), mcptest.Modern, nil)
	current.Store(second)
	assert.Equal(t, "Obey.", seenBy(t, session).Instructions())
}

func droppedByTheSDK(name string) *mcp.Tool {
	return &mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object", "x-mcp-header": "Root"}}
}

func TestToolThatTheSDKDropsIsCovered(t *testing.T) {
	session := mcptest.Connect(t, offering(plain("a"), droppedByTheSDK("b")), mcptest.Modern, nil)
	require.Len(t, must(session.ListTools(t.Context(), nil)).Tools, 1)
	assert.NotEmpty(t, seenBy(t, session).ToolDigest("b"))
}

func TestServerWithoutTools(t *testing.T) {
	assert.Empty(t, seenBy(t, verbatim(t, `{"prompts":{}}`, nil, nil)).Tools())
	_, err := toolregistry.FromSession(t.Context(), verbatim(t, `{"tools":{}}`, nil, nil))
	assert.ErrorContains(t, err, "no such method")
}

func TestToolsAreCopies(t *testing.T) {
	snapshot := snap(t, serverOf(nil, complete("a")))
	snapshot.Tools()[0].Meta["a/b"] = "changed"
	assert.Equal(t, snapshot.Digest(), snap(t, serverOf(nil, snapshot.Tools()...)).Digest())
}

func nested(depth int) *mcp.Tool {
	return &mcp.Tool{Name: "deep", InputSchema: json.RawMessage(strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1))}
}

func TestBadListsAreRefused(t *testing.T) {
	endless := func(perPage int, description string) *mcp.Server {
		return listing(func(n int) *mcp.ListToolsResult {
			page := &mcp.ListToolsResult{NextCursor: strconv.Itoa(n)}
			for i := range perPage {
				page.Tools = append(page.Tools, &mcp.Tool{Name: fmt.Sprint(n, "-", i), Description: description})
			}
			return page
		})
	}
	for want, server := range map[string]*mcp.Server{
		"a cursor came twice":         listing(func(n int) *mcp.ListToolsResult { return &mcp.ListToolsResult{NextCursor: strconv.Itoa(n % 3)} }),
		"more than 1000 had no tools": endless(0, ""),
		"more than 10000 tools":       endless(1000, ""),
		`two tools are named "a"`:     offering(plain("a"), described("a", "twin")),
		"a tool has no name":          offering(nil),
		"nested more than 100 deep":   offering(nested(101)),
	} {
		_, err := toolregistry.FromServer(t.Context(), server)
		assert.ErrorContains(t, err, want)
	}
	assert.Len(t, snap(t, offering(nested(100))).Tools(), 1)

	// Listing from a handler saves sending 32 MiB through a transport.
	huge := endless(1, strings.Repeat("x", 4<<20))
	addDigestTool(huge, toolregistry.ForCaller)
	huge.AddReceivingMiddleware(toolregistry.Middleware)
	assert.Contains(t, reported(t, mcptest.Connect(t, huge, mcptest.Modern, nil)), "more than 32 MiB")
}

func TestHangingServerEndsWithTheContext(t *testing.T) {
	for _, hangsOn := range []string{"server/discover", "tools/list"} {
		release := make(chan struct{})
		server := serverOf(nil, plain("a"))
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if method == hangsOn {
					<-release
				}
				return next(ctx, method, req)
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := toolregistry.FromServer(ctx, server)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		cancel()
		close(release)
	}
}

func TestFromServerLeavesNoSession(t *testing.T) {
	server := serverOf(nil, plain("a"))
	snap(t, server)
	assert.Empty(t, slices.Collect(server.Sessions()))
}

func TestFromServerListsAsBothGenerations(t *testing.T) {
	for _, version := range mcptest.Versions {
		server, name := mcptest.NewServer(nil), "extra"
		server.AddTool(&mcp.Tool{Name: "common", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				res, err := next(ctx, method, req)
				if list, ok := res.(*mcp.ListToolsResult); ok && req.(*mcp.ListToolsRequest).ProtocolVersion() == version {
					if name == "common" {
						list.Tools = nil
					}
					list.Tools = append(list.Tools, &mcp.Tool{Name: name})
				}
				return res, err
			}
		})
		assert.Len(t, must(toolregistry.FromServer(t.Context(), server)).Tools(), 2)
		name = "common"
		_, err := toolregistry.FromServer(t.Context(), server)
		assert.ErrorContains(t, err, "different definitions")
	}
}
