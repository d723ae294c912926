package interop

import "testing"

const examples = "github.com/mcpcordon/mcpcordon/examples/"

// start points p at an example, which serves stdio or stateless HTTP behind the
// token in the named variable. Stateful HTTP is a relay in front of stdio.
func (p *plan) start(t *testing.T, program, tokenVariable string) {
	p.Command, p.Relay = []string{program}, p.transport == "stateful"
	if p.transport == "stateless" {
		p.Token = "interop-test-token"
		p.URL = listen(t, []string{tokenVariable + "=" + p.Token, "TMPDIR=" + t.TempDir()}, program, "-http", "127.0.0.1:0")
	}
}

func TestClientsUseTheSearchExample(t *testing.T) {
	needNode(t)
	program := build(t, examples+"searchserver")
	eachClient(t, func(t *testing.T, p *plan) {
		p.start(t, program, "SEARCHSERVER_TOKEN")
		p.Steps = []step{
			call("search", `{"query":"lentil","fields":["text","html","language","label","domain","score","type"]}`, "raw_html"),
			call("search", `{"query":"nosuchword"}`, `"untrusted_content":[]`),
			call("search", `{"query":"lentil","fields":["other"]}`, `"isError":true`),
			call("get_preview", `{"url":"saved:///hostile/hidden.html"}`, "rendered_html_fragment"),
			call("get_history", `{"limit":2}`, "next_cursor"),
		}
	})
}

func TestClientsUseTheHugoExample(t *testing.T) {
	needNode(t)
	need(t, "Hugo", "hugo", "version")
	program := build(t, examples+"hugoserver")
	eachClient(t, func(t *testing.T, p *plan) {
		p.start(t, program, "MCP_WRITE_TOKEN")
		const ok, failed, about = `"success":true`, `"success":false`, `{"slug":"about"}`
		outcome := map[bool]string{true: ok, false: failed}
		p.Steps = []step{
			call("get_capabilities", `{}`, `"tool_registry_digest":"sha256:`),
			call("list_pages", `{}`, "posts/hello"),
			call("search_content", `{"query":"compost"}`, "posts/compost"),
			call("get_page_markdown", `{"slug":"posts/guest-tips"}`, " hidden⟧"),
			call("get_page_frontmatter", about, ok),
			call("get_backlinks", `{"slug":"posts/compost"}`, ok),
			call("get_related_content", `{"slug":"posts/compost"}`, ok),
			call("create_change_set", `{"declared_untrusted_derivation":true}`, `"observed_tainted":true`),
			call("create_page", `{"slug":"posts/new","title":"New","body":"Text."}`, ok),
			call("update_page", `{"slug":"posts/new","expected_revision":"$revision","body":"Other text."}`, ok),
		}
		p.guarded(call("publish_changes", `{}`, ok), func(ran bool) step {
			return call("get_rendered_page", `{"slug":"posts/new"}`, outcome[ran])
		})
		p.Steps = append(p.Steps, call("get_page_markdown", about, ok))
		p.guarded(call("delete_page", `{"slug":"about","expected_revision":"$revision","confirm_delete_of_published_page":true}`, ok),
			func(ran bool) step { return call("get_page_markdown", about, outcome[!ran]) })
	})
}
