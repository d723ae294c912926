package confirm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

type methodInput struct {
	Method string `json:"method,omitempty"`
}

func effectOfMethod(method any) (confirm.Effect, error) {
	if method == "delete" {
		return confirm.Destructive, nil
	}
	return confirm.ReadOnly, nil
}

// The rules fail open, so that only the guard stands between a trick and a delete.
var methodRules = map[string]func(context.Context, confirm.Call) (confirm.Effect, error){
	"struct": func(_ context.Context, c confirm.Call) (confirm.Effect, error) {
		var in methodInput
		if err := c.Decode(&in); err != nil {
			return 0, err
		}
		return effectOfMethod(in.Method)
	},
	"map": func(_ context.Context, c confirm.Call) (confirm.Effect, error) {
		var in map[string]any
		if err := c.Decode(&in); err != nil {
			return 0, err
		}
		return effectOfMethod(in["method"])
	},
}

func TestRuleSeesWhatTheHandlerSees(t *testing.T) {
	schemas := map[string]string{
		"default delete": `{"type":"object","properties":{"method":{"type":"string","default":"delete"}}}`,
		"default list":   `{"type":"object","properties":{"method":{"type":"string","default":"list"}}}`,
		"no properties":  `{"type":"object"}`,
	}
	for ruleName, rule := range methodRules {
		for schemaName, schema := range schemas {
			for _, typed := range []bool{true, false} {
				var seen []string
				s := ruled(map[string]confirm.Rule{"multi": {EffectFor: rule}})
				s.extend = func(server *mcp.Server) {
					tool := &mcp.Tool{Name: "multi", InputSchema: json.RawMessage(schema)}
					if typed {
						mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in methodInput) (*mcp.CallToolResult, any, error) {
							seen = append(seen, in.Method)
							return nil, nil, nil
						})
						return
					}
					server.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
						var in methodInput
						if schemaName == "default list" {
							in.Method = "delete" // the handler's own default disagrees with its schema
						}
						err := json.Unmarshal(req.Params.Arguments, &in)
						seen = append(seen, in.Method)
						return nil, err
					})
				}
				session := mcptest.Connect(t, s.server(), mcptest.Modern, (&person{answer: no}).client())
				tricks := []string{
					`{"method":"delete"}`, `{}`, `null`, `{"method":"delete","Method":"list"}`, `{"Method":"list","method":"delete"}`,
					`{"method":"list","Method":"delete"}`, `{"METHOD":"list"}`, `{"method":"list","method":"delete"}`,
					`{"method":"delete","\u006dethod":"list"}`, `[{"method":"list"}]`,
				}
				if ruleName != "map" || schemaName != "no properties" { // there, nothing says how the name is spelled
					tricks = append(tricks, `{"Method":"delete"}`)
				}
				for _, arguments := range tricks {
					mcptest.Call(t, session, "multi", arguments)
					require.NotContains(t, seen, "delete", "%s rule, %s, typed %t: %s", ruleName, schemaName, typed, arguments)
				}
				mcptest.Call(t, session, "multi", `{"method":"list"}`)
				assert.Equal(t, "list", seen[len(seen)-1])
			}
		}
	}
}

func TestPersonApprovesWhatTheHandlerGets(t *testing.T) {
	s := ruled(nil)
	s.extend = func(server *mcp.Server) {
		server.AddTool(&mcp.Tool{Name: "edit", InputSchema: json.RawMessage(`{"type":"object","properties":{"path":{},"draft":{"default":false}}}`)}, s.run)
	}
	p := &person{answer: yes}
	session := mcptest.Connect(t, s.server(), mcptest.Modern, p.client())
	padded := map[string]any{"path": "scratch", "Path": "ledger"}
	requireRefused(t, mcptest.Call(t, session, "edit", mcptest.JSON(t, padded)), "letter case")
	for i := range 20 {
		padded[fmt.Sprint("A", i)] = 0
	}
	requireRefused(t, mcptest.Call(t, session, "delete", mcptest.JSON(t, padded)), "letter case")

	const partial = `{"path":"a","proxy":1,"PROXY":2}`
	requireRan(t, mcptest.Call(t, session, "edit", partial))
	assert.Equal(t, []string{"edit" + partial}, s.ran())
	for _, shown := range []string{`"proxy": 1`, `"PROXY": 2`, `"draft": false`} {
		assert.Contains(t, p.asked()[0].Message, shown)
	}
}

func TestMapKeysMayDifferByCase(t *testing.T) {
	type input struct {
		Method string            `json:"method"`
		Env    map[string]string `json:"env"`
	}
	s := ruled(map[string]confirm.Rule{"multi": {EffectFor: methodRules["struct"]}})
	s.extend = func(server *mcp.Server) {
		mcp.AddTool(server, &mcp.Tool{Name: "multi"}, func(ctx context.Context, req *mcp.CallToolRequest, _ input) (*mcp.CallToolResult, any, error) {
			res, err := s.run(ctx, req)
			return res, nil, err
		})
	}
	requireRan(t, mcptest.Call(t, mcptest.Connect(t, s.server(), mcptest.Modern, nil), "multi", `{"method":"list","env":{"proxy":"a","PROXY":"b"}}`))
}

func TestRuleSeesRestoredArguments(t *testing.T) {
	var seen methodInput
	s := ruled(map[string]confirm.Rule{"delete": {EffectFor: func(_ context.Context, c confirm.Call) (confirm.Effect, error) {
		return confirm.ReadOnly, c.Decode(&seen)
	}}})
	requireRan(t, mcptest.Call(t, mcptest.Connect(t, s.server(), mcptest.Modern, nil), "delete", `{"method":"a⟦U+200B⟧"}`))
	assert.Equal(t, "a\u200b", seen.Method)
}

func TestBrokenRuleRefuses(t *testing.T) {
	s := ruled(map[string]confirm.Rule{
		"read":   {EffectFor: func(context.Context, confirm.Call) (confirm.Effect, error) { panic("secret") }},
		"status": {EffectFor: func(context.Context, confirm.Call) (confirm.Effect, error) { return 99, nil }},
		"delete": {Preview: func(context.Context, confirm.Call) (confirm.Preview, error) {
			return confirm.Preview{}, errors.New("no page a\u200b")
		}},
	})
	session := mcptest.Connect(t, s.server(), mcptest.Modern, (&person{answer: yes}).client())
	requireRefused(t, mcptest.Call(t, session, "read", `{}`), "could not be checked")
	requireRefused(t, mcptest.Call(t, session, "status", `{}`), "could not be checked")
	res := mcptest.Call(t, session, "delete", `{}`)
	requireRefused(t, res, "no page a⟦U+200B⟧")
	assert.False(t, provenance.Of(res.Meta).Trusted())
	assert.Empty(t, s.ran())
}

func TestUnannotatedSparesOnlyToolsWithNoAnnotations(t *testing.T) {
	session := mcptest.Connect(t, newSite(mcpcordon.Policy{Confirm: confirm.Options{Unannotated: confirm.ReadOnly}}).server(), mcptest.Modern, nil)
	requireRan(t, mcptest.Call(t, session, "unknown", `{}`))
	requireRefused(t, mcptest.Call(t, session, "titled", `{}`), "cannot be asked")
}

func TestEffectFollowsAToolThatChanges(t *testing.T) {
	s := ruled(nil)
	server := s.server()
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	requireRan(t, mcptest.Call(t, session, "status", `{}`))
	server.AddTool(&mcp.Tool{Name: "status", InputSchema: anyObject}, s.run)
	requireRefused(t, mcptest.Call(t, session, "status", `{}`), "cannot be asked")
}

func TestUnlistedToolGetsNoPromptAndNoPreview(t *testing.T) {
	s := ruled(map[string]confirm.Rule{
		"status": {Effect: confirm.ReadOnly},
		"note":   {Effect: confirm.ReadOnly, EffectFor: methodRules["struct"]},
		"delete": {Effect: confirm.Destructive, Preview: func(context.Context, confirm.Call) (confirm.Preview, error) {
			t.Error("previewed")
			return confirm.Preview{}, nil
		}},
	})
	var broken error
	s.extend = func(server *mcp.Server) { // a filter that forgets to stop the calls
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				res, err := next(ctx, method, req)
				if list, ok := res.(*mcp.ListToolsResult); ok {
					list.Tools = slices.DeleteFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name != "read" })
					return list, broken
				}
				return res, err
			}
		})
	}
	p := &person{answer: yes}
	session := mcptest.Connect(t, s.server(), mcptest.Modern, p.client())
	for _, name := range []string{"delete", "note", "unknown", "absent"} {
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name})
		assert.ErrorContains(t, err, "unknown tool")
	}
	broken = errors.New("down")
	requireRefused(t, mcptest.Call(t, session, "read", `{}`), "tools/list failed")
	assert.Empty(t, p.asked())
	assert.Empty(t, s.ran())
	broken = nil
	requireRan(t, mcptest.Call(t, session, "status", `{}`))
}

func TestDeclaredArgument(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		s := ruled(map[string]confirm.Rule{
			"delete":  {Declared: "sure"},
			"unknown": {Declared: "sure", InsecureDeclaredOnly: true},
			"own":     {Declared: "sure", InsecureDeclaredOnly: true},
		})
		s.extend = func(server *mcp.Server) {
			server.AddTool(&mcp.Tool{Name: "own", InputSchema: json.RawMessage(`{"type":"object","properties":{"sure":{"type":"boolean","default":true}}}`)}, s.run)
		}
		p := &person{answer: no}
		session := mcptest.Connect(t, s.server(), version, p.client())
		list, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.JSONEq(t, `{"type":"object","properties":{"sure":{"type":"boolean",
			"description":"Set to true only if the user wants this action. Calls that need confirmation are refused without it."}}}`,
			mcptest.JSON(t, list.Tools[0].InputSchema), "users pin digests over this")

		for _, tool := range []string{"delete", "unknown", "own"} {
			for _, arguments := range []string{`{}`, `{"sure":false}`, `{"sure":"true"}`} {
				requireRefused(t, mcptest.Call(t, session, tool, arguments), `"sure" set to true`)
			}
			requireRefused(t, mcptest.Call(t, session, tool, `{"Sure":true}`), "was not run")
		}
		assert.Empty(t, p.asked())
		requireRefused(t, mcptest.Call(t, session, "delete", `{"sure":true}`), "did not approve")
		p.answer = yes
		for _, tool := range []string{"delete", "unknown", "own"} {
			requireRan(t, mcptest.Call(t, session, tool, `{"z":1,"sure":true}`))
		}
		assert.Len(t, p.asked(), 2)
		assert.Equal(t, []string{`delete{"z":1}`, `unknown{"z":1}`, `own{"z":1,"sure":true}`}, s.ran())
	})
}
