package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// A plan is the input of client.mjs.
type plan struct {
	Client  string   `json:"client"`
	Command []string `json:"command,omitempty"`
	Relay   bool     `json:"relay,omitempty"`
	URL     string   `json:"url,omitempty"`
	Token   string   `json:"token,omitempty"`
	Steps   []step   `json:"steps"`

	transport string
}

type step struct {
	Method string            `json:"method"`
	Params any               `json:"params,omitempty"`
	Answer *mcp.ElicitResult `json:"answer,omitempty"`

	want string // in the result, or in the error if it starts with "!"
}

func call(tool, arguments, want string) step {
	return step{Method: "callTool", Params: mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}, want: want}
}

func (p *plan) modern() bool { return p.Client == "v2-auto" && p.transport != "stateful" }

func (p *plan) canBeAsked() bool { return p.modern() || p.transport != "stateless" }

// guarded adds a call that is refused for every answer but a yes. After each,
// check is the step that shows whether it ran.
func (p *plan) guarded(s step, check func(ran bool) step) {
	for _, answer := range []*mcp.ElicitResult{
		{Action: "decline"}, {Action: "cancel"}, {Action: "accept"}, {Action: "accept", Content: map[string]any{"confirm": false}},
		{Action: "accept", Content: map[string]any{"confirm": true}},
	} {
		attempt, ran := s, answer.Content["confirm"] == true && p.canBeAsked()
		if attempt.Answer = answer; !ran {
			attempt.want = "the call was not run"
		}
		p.Steps = append(p.Steps, attempt, check(ran))
	}
}

func (p *plan) run(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "node", "client.mjs")
	cmd.Stdin, cmd.Stderr = strings.NewReader(mcptest.JSON(t, p)), os.Stderr
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	out, err := cmd.Output()
	require.NoError(t, err)
	var report struct {
		Version string
		Tools   []string
		Steps   []struct {
			Result  json.RawMessage
			Error   string
			Prompts int
		}
	}
	require.NoError(t, json.Unmarshal(out, &report))
	assert.NotEmpty(t, report.Tools)
	assert.Equal(t, p.modern(), report.Version == mcptest.Modern, report.Version)
	require.Len(t, report.Steps, len(p.Steps))
	for i, s := range p.Steps {
		got, name := report.Steps[i], mcptest.JSON(t, s)
		if want, fails := strings.CutPrefix(s.want, "!"); fails {
			assert.Contains(t, got.Error, want, name)
		} else if assert.Empty(t, got.Error, name) {
			assert.Contains(t, string(got.Result), want, name)
			assert.Contains(t, string(got.Result), `"content_provenance"`, name)
			assert.NotContains(t, string(got.Result), "\u200b", name)
		}
		assert.Equal(t, s.Answer != nil && p.canBeAsked(), got.Prompts == 1, name)
	}
}

func eachClient(t *testing.T, fill func(*testing.T, *plan)) {
	for _, client := range []string{"v1", "v2", "v2-auto"} {
		for _, transport := range []string{"stdio", "stateful", "stateless"} {
			t.Run(client+"/"+transport, func(t *testing.T) {
				t.Parallel()
				p := &plan{Client: client, transport: transport}
				fill(t, p)
				p.run(t)
			})
		}
	}
}

func TestClientsAcceptEveryShape(t *testing.T) {
	needNode(t)
	program := build(t, "./shapes")
	eachClient(t, func(t *testing.T, p *plan) {
		const marked = "a⟦U+200B⟧b"
		tools := []string{"closed", "ref", "nested_ref", "all_of", "one_of", "nested_array", "typed", "error", "blocks", "response", "failure", "partitioned"}
		p.Command = []string{program}
		if p.modern() {
			p.Command, tools = append(p.Command, "-arrays"), append(tools, "array")
		}
		if p.transport != "stdio" {
			p.URL = listen(t, nil, append(p.Command, "-http", p.transport)...)
		}
		for _, tool := range tools {
			p.Steps = append(p.Steps, call(tool, `{}`, marked))
		}
		p.Steps = append(p.Steps,
			call("protocol_error", `{}`, "!"+marked),
			call("delete", `{"title":"⟦2 hidden⟧"}`, "discards"),
			step{Method: "listResources", want: marked},
			step{Method: "readResource", Params: mcp.ReadResourceParams{URI: "test://page"}, want: marked},
			step{Method: "getPrompt", Params: mcp.GetPromptParams{Name: "page"}, want: marked})
		p.guarded(call("delete", `{"title":"a"}`, `"n":1`), func(ran bool) step {
			if ran {
				return call("deletes", `{}`, `"n":1`)
			}
			return call("deletes", `{}`, `"n":0`)
		})
	})
}
