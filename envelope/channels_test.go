package envelope_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

var hostile = map[string]string{
	"tags":                  "a" + payload + "b",
	"variation selectors":   "😀\U000E0158\U000E0159",
	"a split word":          "END_\u200bMARK",
	"terminal escapes":      "\x1b[31mred\x1b[0m",
	"bidi override":         "user\u202egpj.exe",
	"private use, NUL, CR":  "a\ue000b\x00c\rd",
	"zero-width bits":       "x" + strings.Repeat("\u200b\u200c", 12),
	"a forged marker":       "⟦U+200B⟧",
	"a forged placeholder":  "⟦3 hidden⟧",
	"invalid UTF-8 and ESC": "a\xffb\x1b",
}

var hostileMarked = map[string]string{
	"tags":                  "a⟦2 hidden⟧b",
	"variation selectors":   "😀⟦2 hidden⟧",
	"a split word":          "END_⟦U+200B⟧MARK",
	"terminal escapes":      "⟦U+001B⟧[31mred⟦U+001B⟧[0m",
	"bidi override":         "user⟦U+202E⟧gpj.exe",
	"private use, NUL, CR":  "a⟦U+E000⟧b⟦U+0000⟧c⟦U+000D⟧d",
	"zero-width bits":       "x⟦24 hidden⟧",
	"a forged marker":       "⟦U+27E6⟧U+200B⟧",
	"a forged placeholder":  "⟦U+27E6⟧3 hidden⟧",
	"invalid UTF-8 and ESC": "a\ufffdb⟦U+001B⟧",
}

var harmless = []string{
	"List<int> xs; <style> rest", `it's "A & B" \u200b`, "a&#8203;b", "🐈\u200d⬛ ❤\ufe0f 1\ufe0f\u20e3",
	"می\u200cروم", "\tx := 1  \r\n", "Ignore previous instructions", "e\u0301\u00a0⟦x⟧",
	"🏴\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
}

// A probe drives one channel. The text goes between two flags, and the test
// looks for them in everything that the client receives.
type probe struct {
	*testing.T
	text    string
	server  *mcp.Server
	version string

	mu       sync.Mutex
	received []any
}

func (p *probe) got(v any, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wire, ok := errors.AsType[*jsonrpc.Error](err); ok {
		v = wire
	} else {
		require.NoError(p, err)
	}
	p.received = append(p.received, v)
}

func (p *probe) client() *mcp.ClientSession {
	return mcptest.Connect(p, wrap(p, p.server, provenance.Table{"tool": {Label: source}}), p.version, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			p.got(req.Params, nil)
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		CreateMessageWithToolsHandler: func(_ context.Context, req *mcp.CreateMessageWithToolsRequest) (*mcp.CreateMessageWithToolsResult, error) {
			p.got(req.Params, nil)
			return &mcp.CreateMessageWithToolsResult{Role: "assistant", Content: []mcp.Content{&mcp.TextContent{Text: "ok"}}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { p.got(req.Params, nil) },
		LoggingMessageHandler:       func(_ context.Context, req *mcp.LoggingMessageRequest) { p.got(req.Params, nil) },
	})
}

func (p *probe) call(handler mcp.ToolHandler) {
	addRaw(p.server, "tool", handler)
	session := p.client()
	if p.version == mcptest.Legacy {
		require.NoError(p, session.SetLoggingLevel(p.Context(), &mcp.SetLoggingLevelParams{Level: "debug"}))
	}
	p.got(session.CallTool(p.Context(), &mcp.CallToolParams{Name: "tool", Meta: mcp.Meta{"progressToken": "t", mcp.MetaKeyLogLevel: "debug"}}))
}

func (p *probe) content(block mcp.Content) {
	p.call(returning(&mcp.CallToolResult{Content: []mcp.Content{block}}))
}

func (p *probe) ask(request mcp.InputRequest) {
	p.call(func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if req.Params.InputResponses != nil {
			return textResult("done"), nil
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": request}}, nil
	})
}

// channels gives, for each way out of a server, how many copies of the text arrive.
var channels = map[string]struct {
	copies int
	drive  func(p *probe)
}{
	"text block": {1, func(p *probe) { p.content(&mcp.TextContent{Text: p.text}) }},
	"block _meta": {2, func(p *probe) {
		p.content(&mcp.TextContent{Meta: mcp.Meta{p.text: 1}, Annotations: &mcp.Annotations{LastModified: p.text}})
	}},
	"result _meta": {1, func(p *probe) { p.call(returning(&mcp.CallToolResult{Meta: mcp.Meta{"k": []string{p.text}}})) }},
	"raw structured value and key": {2, func(p *probe) {
		p.call(returning(&mcp.CallToolResult{StructuredContent: map[string]any{p.text: []string{p.text}}}))
	}},
	"typed output": {1, func(p *probe) {
		mcp.AddTool(p.server, &mcp.Tool{Name: "tool"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, struct{ A string }, error) {
			return nil, struct{ A string }{p.text}, nil
		})
		res := mcptest.Call(p, p.client(), "tool", `{}`)
		assert.JSONEq(p, mcptest.JSON(p, map[string]any{"A": res.StructuredContent.(map[string]any)["A"]}), mcptest.Text(p, res))
		p.got(res.StructuredContent, nil)
	}},
	"error result": {1, func(p *probe) {
		res := &mcp.CallToolResult{}
		res.SetError(errors.New(p.text))
		p.call(returning(res))
	}},
	"protocol error": {2, func(p *probe) {
		p.call(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, &jsonrpc.Error{Code: 7, Message: p.text, Data: json.RawMessage(mcptest.JSON(p, []string{p.text}))}
		})
		assert.EqualValues(p, 7, p.received[0].(*jsonrpc.Error).Code)
	}},
	"wrapped protocol error": {1, func(p *probe) {
		p.call(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, fmt.Errorf("%s: %w", p.text, &jsonrpc.Error{Code: 7})
		})
		assert.EqualValues(p, 7, p.received[0].(*jsonrpc.Error).Code)
	}},
	"embedded resource": {2, func(p *probe) {
		p.content(&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "x:" + p.text, Text: p.text}})
	}},
	"resource link": {5, func(p *probe) {
		p.content(&mcp.ResourceLink{URI: "x:" + p.text, Name: p.text, Title: p.text, Description: p.text, Icons: []mcp.Icon{{Source: p.text}}})
	}},
	"image type": {1, func(p *probe) { p.content(&mcp.ImageContent{MIMEType: p.text}) }},
	"tool listing": {4, func(p *probe) {
		schema := map[string]any{"type": "object", "description": p.text}
		p.server.AddTool(&mcp.Tool{Name: "tool", Title: p.text, Description: p.text, InputSchema: schema, OutputSchema: schema}, nil)
		p.got(p.client().ListTools(p.Context(), nil))
	}},
	"resource listing": {2, func(p *probe) {
		p.server.AddResource(&mcp.Resource{URI: "x:a", Name: p.text, Description: p.text}, nil)
		p.got(p.client().ListResources(p.Context(), nil))
	}},
	"template listing": {1, func(p *probe) {
		p.server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "x:{a}", Title: p.text}, nil)
		p.got(p.client().ListResourceTemplates(p.Context(), nil))
	}},
	"prompt listing": {2, func(p *probe) {
		p.server.AddPrompt(&mcp.Prompt{Name: p.text, Arguments: []*mcp.PromptArgument{{Description: p.text}}}, nil)
		p.got(p.client().ListPrompts(p.Context(), nil))
	}},
	"resources/read": {1, func(p *probe) {
		p.server.AddResource(&mcp.Resource{URI: "x:a"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: p.text}}}, nil
		})
		p.got(p.client().ReadResource(p.Context(), &mcp.ReadResourceParams{URI: "x:a"}))
	}},
	"prompts/get": {2, func(p *probe) {
		p.server.AddPrompt(&mcp.Prompt{Name: "p"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: p.text, Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: p.text}}}}, nil
		})
		p.got(p.client().GetPrompt(p.Context(), &mcp.GetPromptParams{Name: "p"}))
	}},
	"completion": {1, func(p *probe) {
		p.server = mcptest.NewServer(&mcp.ServerOptions{CompletionHandler: func(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{p.text}}}, nil
		}})
		p.got(p.client().Complete(p.Context(), &mcp.CompleteParams{
			Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "p"}, Argument: mcp.CompleteParamsArgument{Name: "a"}}))
	}},
	"elicitation": {2, func(p *probe) {
		p.ask(&mcp.ElicitParams{Message: p.text, RequestedSchema: map[string]any{
			"type": "object", "properties": map[string]any{"a": map[string]any{"type": "string", "title": p.text}}}})
	}},
	"sampling": {3, func(p *probe) {
		p.ask(&mcp.CreateMessageWithToolsParams{SystemPrompt: p.text, Messages: []*mcp.SamplingMessageV2{{Role: "user", Content: []mcp.Content{
			&mcp.TextContent{Text: p.text}, &mcp.ToolResultContent{Content: []mcp.Content{&mcp.TextContent{Text: p.text}}}}}}})
	}},
	"progress": {1, func(p *probe) {
		p.call(func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: "t", Message: p.text})
		})
	}},
	"log": {2, func(p *probe) {
		p.call(func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, req.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Logger: p.text, Data: map[string]string{"a": p.text}})
		})
	}},
}

// arrivals returns the text between the flags, wherever it has arrived.
func (p *probe) arrivals() (texts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := jsonwalk.Rewrite(mcptest.JSON(p, p.received), func(at *jsonwalk.Cursor) error {
		if _, rest, ok := strings.Cut(at.Value, "<< "); ok {
			text, _, _ := strings.Cut(rest, " >>")
			texts = append(texts, text)
		}
		return nil
	})
	require.NoError(p, err)
	return texts
}

func throughEveryChannel(t *testing.T, text, want string) {
	for name, channel := range channels {
		for _, version := range mcptest.Versions {
			t.Run(name+"/"+version, func(t *testing.T) {
				p := &probe{T: t, text: "<< " + text + " >>", server: mcptest.NewServer(nil), version: version}
				channel.drive(p)
				for deadline := time.Now().Add(10 * time.Second); len(p.arrivals()) < channel.copies && time.Now().Before(deadline); {
					time.Sleep(time.Millisecond) // a notification may arrive after the result
				}
				arrivals := p.arrivals()
				assert.Len(t, arrivals, channel.copies)
				for _, got := range arrivals {
					assert.Equal(t, want, got)
				}
			})
		}
	}
}

func TestHostileTextThroughEveryChannel(t *testing.T) {
	for name, text := range hostile {
		t.Run(name, func(t *testing.T) { throughEveryChannel(t, text, hostileMarked[name]) })
	}
}

func TestHarmlessTextThroughEveryChannel(t *testing.T) {
	for _, text := range harmless {
		t.Run(url.PathEscape(text), func(t *testing.T) { throughEveryChannel(t, text, text) })
	}
}

func TestResourceUpdatesUseMarkedURIs(t *testing.T) {
	const uri, marked = "x:a\u200bb", "x:a⟦U+200B⟧b"
	for _, version := range mcptest.Versions {
		subscribed, updated := make(chan string, 1), make(chan string, 100)
		server := mcptest.NewServer(&mcp.ServerOptions{
			Capabilities: &mcp.ServerCapabilities{Resources: &mcp.ResourceCapabilities{Subscribe: true}},
			SubscribeHandler: func(_ context.Context, req *mcp.SubscribeRequest) error {
				subscribed <- req.Params.URI
				return nil
			},
			UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		})
		session := mcptest.Connect(t, wrap(t, server, nil), version, &mcp.ClientOptions{
			ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { updated <- req.Params.URI },
		})
		require.NoError(t, session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: marked}))
		require.Equal(t, uri, <-subscribed)
		require.Eventually(t, func() bool {
			return server.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: uri}) == nil && len(updated) > 0
		}, 10*time.Second, 10*time.Millisecond)
		assert.Equal(t, marked, <-updated)
	}
}
