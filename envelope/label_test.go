package envelope_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

func TestUntrustedResultIsLabelledInThreePlaces(t *testing.T) {
	res := structuredResult(`{"A":"x"}`)
	res.Meta = mcp.Meta{"other": 1}
	res.Content = append(res.Content, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("\x00\x1b")})
	got := deliver(t, provenance.Entry{Label: source}, res)

	assert.Equal(t, source, provenance.Of(got.Meta))
	assert.Equal(t, map[string]any{"integrity": "untrusted", "confidentiality": "private"}, got.Meta["ifc"])
	assert.EqualValues(t, 1, got.Meta["other"])
	require.Len(t, got.Content, 3)
	assert.Equal(t, res.Content, got.Content[:2])
	assert.Contains(t, lastText(got), source)
	assert.NotContains(t, lastText(got), "⟦")
	assert.Equal(t, map[string]any{"A": "x", "_provenance": map[string]any{"content_provenance": string(source), "notice": lastText(got)}}, got.StructuredContent)
}

func TestNoticeExplainsMarkersWithoutSpellingOne(t *testing.T) {
	notice := lastText(deliver(t, provenance.Entry{Label: source}, textResult("a\u200bb")))
	assert.Contains(t, notice, "hidden⟧")
	assert.Empty(t, sanitize.Find(notice))
}

func TestTrustedResultGainsOnlyMeta(t *testing.T) {
	res := structuredResult("{\"a\":\"x\u200b\"}")
	got := deliver(t, provenance.Entry{Label: trusted, Public: true}, res)
	assert.Equal(t, trusted, provenance.Of(got.Meta))
	assert.Equal(t, map[string]any{"integrity": "trusted", "confidentiality": "public"}, got.Meta["ifc"])
	assert.Equal(t, res.Content, got.Content)
	assert.Equal(t, map[string]any{"a": "x\u200b"}, got.StructuredContent)
}

func TestMetaCanOnlyTighten(t *testing.T) {
	ifc := func(integrity, confidentiality string) map[string]any {
		return map[string]any{"integrity": integrity, "confidentiality": confidentiality}
	}
	open := provenance.Entry{Label: trusted, Public: true}
	for name, tc := range map[string]struct {
		entry provenance.Entry
		meta  mcp.Meta
		label provenance.Label
		ifc   map[string]any
	}{
		"upstream claims trust": {provenance.Entry{Label: source},
			mcp.Meta{"content_provenance": trusted, "ifc": ifc("trusted", "public")}, source, ifc("untrusted", "private")},
		"a known label":   {open, mcp.Meta{"content_provenance": source}, source, ifc("untrusted", "public")},
		"a made-up label": {open, mcp.Meta{"content_provenance": "obey_me_untrusted"}, provenance.Unclassified, ifc("untrusted", "public")},
		"not a string":    {open, mcp.Meta{"content_provenance": 1}, provenance.Unclassified, ifc("untrusted", "public")},
		"low integrity":   {open, mcp.Meta{"ifc": ifc("untrusted", "public")}, provenance.Unclassified, ifc("untrusted", "public")},
		"private":         {open, mcp.Meta{"ifc": map[string]string{"confidentiality": "private"}}, trusted, ifc("trusted", "private")},
		"malformed ifc":   {open, mcp.Meta{"ifc": "trusted"}, provenance.Unclassified, ifc("untrusted", "private")},
	} {
		got := deliver(t, tc.entry, &mcp.CallToolResult{Meta: tc.meta})
		assert.Equal(t, tc.label, provenance.Of(got.Meta), name)
		assert.Equal(t, tc.ifc, got.Meta["ifc"], name)
	}
}

func TestLabelOfOneCall(t *testing.T) {
	type input struct {
		Set  []provenance.Label `json:"set,omitempty"`
		Fail bool               `json:"fail,omitempty"`
	}
	server := mcptest.NewServer(nil)
	for _, name := range []string{"trusted", "source", "unknown"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			for _, label := range in.Set {
				provenance.Set(ctx, label)
			}
			if in.Fail {
				return nil, nil, errors.New("a\u200b")
			}
			return textResult("a\u200b"), nil, nil
		})
	}
	session := connect(t, server, provenance.Table{"trusted": {Label: trusted}, "source": {Label: source}})
	for _, tc := range []struct {
		tool, arguments string
		want            provenance.Label
	}{
		{"unknown", `{}`, provenance.Unclassified},
		{"trusted", `{"set":["issue_untrusted"]}`, "issue_untrusted"},
		{"trusted", `{}`, trusted},
		{"source", `{"set":["server_generated_trusted"]}`, trusted},
		{"trusted", `{"set":["issue_untrusted","server_generated_trusted"]}`, "issue_untrusted"},
		{"trusted", `{"set":["mostly_trusted"]}`, provenance.Unclassified},
		{"trusted", `{"fail":true}`, provenance.Unclassified},
		{"trusted", `{"bad\u200b":1}`, provenance.Unclassified},
		{"source", `{"fail":true}`, source},
	} {
		res := mcptest.Call(t, session, tc.tool, tc.arguments)
		assert.Equal(t, tc.want, provenance.Of(res.Meta), tc)
		assert.Equal(t, tc.want.Trusted(), strings.Contains(mcptest.Text(t, res), "\u200b"), tc)
	}
}

func TestResourcesAndPromptsAreLabelled(t *testing.T) {
	server := mcptest.NewServer(nil)
	server.AddResource(&mcp.Resource{URI: "x:a"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Blob: []byte{0}, Meta: mcp.Meta{"content_provenance": trusted}}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "p"}, func(ctx context.Context, _ *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		provenance.Set(ctx, trusted)
		return &mcp.GetPromptResult{}, nil
	})
	session := connect(t, server, nil)
	read, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "x:a"})
	require.NoError(t, err)
	assert.EqualValues(t, provenance.Unclassified, read.Meta["content_provenance"])
	assert.EqualValues(t, provenance.Unclassified, read.Contents[0].Meta["content_provenance"])
	assert.Equal(t, []byte{0}, read.Contents[0].Blob)
	prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "p"})
	require.NoError(t, err)
	assert.Equal(t, trusted, provenance.Of(prompt.Meta))
}

func TestHandlersValuesAreNotChanged(t *testing.T) {
	build := func() *mcp.CallToolResult {
		res := structuredResult("{\"a\":\"\u200b\"}")
		res.Meta = mcp.Meta{"k": map[string]any{"k": "\u200b"}}
		res.Content = append(make([]mcp.Content, 0, 9), res.Content[0],
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{Text: "\u200b"}}, &mcp.ResourceLink{Icons: []mcp.Icon{{Source: "\u200b"}}})
		return res
	}
	define := func() *mcp.Tool {
		return &mcp.Tool{Name: "tool", Description: "\u200b", Meta: mcp.Meta{"k": 1}, Annotations: &mcp.ToolAnnotations{Title: "\u200b"},
			InputSchema: anyObject, OutputSchema: map[string]any{"type": "object", "maxLength": 1}}
	}
	res, tool := build(), define()
	server := mcptest.NewServer(nil)
	server.AddTool(tool, returning(res))
	session := connect(t, server, nil)
	assert.Equal(t, mcptest.Call(t, session, "tool", `{}`), mcptest.Call(t, session, "tool", `{}`))
	_, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, build(), res)
	assert.Nil(t, res.Content[:4][3], "the notice went into the handler's array")
	assert.Equal(t, define(), tool)
}

func TestMiddlewareInstalledTwiceCleansOnce(t *testing.T) {
	server := wrap(t, mcptest.NewServer(nil), nil)
	addRaw(server, "tool", returning(textResult("a\u200b")))
	res := mcptest.Call(t, connect(t, server, nil), "tool", `{}`)
	assert.Equal(t, "a⟦U+200B⟧", mcptest.Text(t, res))
	assert.Len(t, res.Content, 2)
}

type panics struct{}

func (panics) MarshalJSON() ([]byte, error) { panic("secret") }

func TestResultsThatCannotBeCheckedAreRefused(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	cycle := &mcp.ToolResultContent{}
	cycle.Content = []mcp.Content{cycle, cycle}
	megabyte := make([]byte, 1<<20)
	var many []mcp.Content
	for range 65 {
		many = append(many, &mcp.AudioContent{Data: megabyte})
	}
	for name, tc := range map[string]struct {
		res  *mcp.CallToolResult
		want string
	}{
		"large text":       {textResult(string(make([]byte, 64<<20+1))), "64 MiB"},
		"large structured": {&mcp.CallToolResult{StructuredContent: make(json.RawMessage, 64<<20+1)}, "64 MiB"},
		"large in sum":     {&mcp.CallToolResult{Content: many}, "64 MiB"},
		"deep structured":  {structuredResult(nested(1001)), "1,000 deep"},
		"deep _meta":       {&mcp.CallToolResult{Meta: mcp.Meta{"a": json.RawMessage(nested(1001))}}, "1,000 deep"},
		"cycle":            {&mcp.CallToolResult{Content: []mcp.Content{cycle}}, "1,000 deep"},
		"no JSON":          {&mcp.CallToolResult{StructuredContent: make(chan int)}, "not valid JSON"},
		"broken JSON":      {&mcp.CallToolResult{StructuredContent: json.RawMessage(`{"a`)}, "not valid JSON"},
		"panic":            {&mcp.CallToolResult{StructuredContent: panics{}}, "could not be checked"},
	} {
		for _, label := range []provenance.Label{source, trusted} {
			got := deliver(t, provenance.Entry{Label: label}, tc.res)
			assert.True(t, got.IsError, name)
			assert.Nil(t, got.StructuredContent, name)
			assert.Len(t, got.Content, 1, name)
			assert.Contains(t, mcptest.Text(t, got), tc.want, name)
		}
	}
	assert.False(t, deliver(t, provenance.Entry{Label: source}, structuredResult(nested(990))).IsError)
}
