package mcpcordon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/internal/bench"
	"github.com/mcpcordon/mcpcordon/internal/corpus"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

type (
	benchItem struct {
		ID    int    `json:"id"`
		Title string `json:"title"`
	}
	benchPage struct {
		Body  string      `json:"body"`
		Items []benchItem `json:"items,omitempty"`
	}
)

// A workload is one row of BenchmarkRoundTrip.
type workload struct {
	kind, lang  string
	size, tools int
}

func (w workload) String() string {
	return fmt.Sprintf("%s/%s/%dB/%dtools", w.kind, w.lang, w.size, w.tools)
}

func quietCordon(b *testing.B) *Cordon {
	cordon, err := New(Policy{Logger: slog.New(slog.DiscardHandler), Provenance: provenance.Table{"work": {Label: provenance.SiteSourceUntrusted}}})
	require.NoError(b, err)
	return cordon
}

// pages returns enough different results that no branch predictor learns them.
func (w workload) pages(b *testing.B) []benchPage {
	pages := make([]benchPage, min(64, max(2, 1<<20/w.size)))
	for i := range pages {
		text := corpus.Shuffled(b, w.lang, w.size, uint64(i))
		switch w.kind {
		case "dirty", "arguments":
			text = strings.ReplaceAll(text, "\n", "\u00ad\n")
		case "records":
			for words := range slices.Chunk(strings.Fields(text[:w.size*2/3]), 6) {
				pages[i].Items = append(pages[i].Items, benchItem{len(pages[i].Items), strings.ToValidUTF8(strings.Join(words, " "), "")})
			}
			continue
		}
		pages[i].Body = text
	}
	return pages
}

// operation returns one round trip of the workload, to a bare or protected server.
func (w workload) operation(b *testing.B, cordon *Cordon) func() {
	pages, turn := w.pages(b), 0
	next := func() benchPage { return pages[turn%len(pages)] }
	server, tool := mcptest.NewServer(nil), &mcp.Tool{Name: "work", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: w.kind != "confirmed"}}
	typed := func(context.Context, *mcp.CallToolRequest, benchPage) (*mcp.CallToolResult, benchPage, error) {
		switch w.kind {
		case "error":
			return nil, benchPage{}, errors.New(next().Body)
		case "arguments":
			return nil, benchPage{}, nil
		}
		return nil, next(), nil
	}
	switch w.kind {
	case "text":
		mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, benchPage) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: next().Body}}}, nil, nil
		})
	case "respond": // against the same fields in a plain struct
		type fields struct {
			Success  bool                  `json:"success"`
			Data     benchPage             `json:"data"`
			Errors   []envelope.Error      `json:"errors"`
			Warnings []string              `json:"warnings"`
			Meta     envelope.ResponseMeta `json:"meta"`
		}
		mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, benchPage) (*mcp.CallToolResult, fields, error) {
			return nil, fields{Data: next()}, nil
		})
		if cordon != nil {
			mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, _ benchPage) (*mcp.CallToolResult, envelope.Response[benchPage], error) {
				return envelope.Respond(ctx, provenance.SiteSourceUntrusted, next())
			})
		}
	default:
		mcp.AddTool(server, tool, typed)
	}
	for i := range w.tools - 1 { // they sort first, so the lookup passes them all
		mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprint("other", i), Description: "Returns a page."}, typed)
	}
	server.AddResource(&mcp.Resource{URI: "x:page"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: next().Body}}}, nil
	})

	arguments := []benchPage{{}}
	if w.kind == "arguments" {
		arguments = pages
	}
	if cordon != nil {
		cordon.Protect(server)
		for i := range arguments {
			arguments[i].Body = sanitize.Mark(arguments[i].Body)
		}
	}
	var session *mcp.ClientSession
	if w.kind == "http" {
		session = mcptest.Dial(b, mcptest.HTTP(mcptest.Serve(b, true, func() *mcp.Server { return server }), "ann"), mcptest.Modern, nil)
	} else {
		session = mcptest.Connect(b, server, mcptest.Modern, approving())
	}
	ctx := b.Context()
	return func() {
		var err error
		switch turn++; w.kind {
		case "resource":
			_, err = session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "x:page"})
		case "list":
			_, err = session.ListTools(ctx, nil)
		default:
			var res *mcp.CallToolResult
			res, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "work", Arguments: arguments[turn%len(arguments)]})
			if err == nil && res.IsError != (w.kind == "error") {
				b.Fatal(mcptest.Text(b, res))
			}
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func workloads() (all []workload) {
	const small, medium, large = 500, 20 << 10, 300 << 10
	for _, lang := range []string{corpus.ASCII, "cmn_hans"} {
		all = append(all, workload{"typed", lang, small, 10})
	}
	for _, lang := range []string{corpus.ASCII, corpus.Code, "fra", "rus", "cmn_hans", "hin", "pes_1", corpus.EmojiDense} {
		all = append(all, workload{"typed", lang, medium, 10}, workload{"typed", lang, medium, 500})
	}
	for _, lang := range []string{corpus.ASCII, "cmn_hans", "pes_1"} {
		all = append(all, workload{"typed", lang, large, 10})
	}
	all = append(all, workload{"typed", corpus.ASCII, 1 << 20, 10}, workload{"dirty", corpus.ASCII, large, 10})
	for _, kind := range []string{"records", "dirty", "respond", "text", "error", "resource", "arguments", "http"} {
		all = append(all, workload{kind, "fra", small, 10}, workload{kind, "fra", medium, 10})
	}
	return append(all, workload{"confirmed", "fra", small, 10}, workload{"list", "fra", small, 10}, workload{"list", "fra", small, 500})
}

// BenchmarkRoundTrip alternates short bare and protected rounds, and reports the
// median of their ratios, and the extra bytes allocated per byte of result.
func BenchmarkRoundTrip(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.String(), func(b *testing.B) {
			operations := [2]func(){w.operation(b, nil), w.operation(b, quietCordon(b))}
			calls := max(1, (40<<10)/(w.size+2000))
			ratio, bare := bench.Compare(b, repeat(calls, operations[0]), repeat(calls, operations[1]))
			b.ReportMetric(100*(ratio-1), "%over-bare")
			b.ReportMetric(bare*1e6/float64(calls), "bare-µs")
			if w.size >= 300<<10 {
				b.ReportMetric((allocated(operations[1])-allocated(operations[0]))/float64(w.size), "x-extra-memory")
			}
		})
	}
}

func repeat(times int, operation func()) func() {
	return func() {
		for range times {
			operation()
		}
	}
}

// allocated returns the bytes that operation allocates once encoding/json's pools
// are full. They are kept for each processor, and a collection empties them.
func allocated(operation func()) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var samples []float64
	for range 15 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		operation()
		runtime.ReadMemStats(&after)
		samples = append(samples, float64(after.TotalAlloc-before.TotalAlloc))
	}
	return slices.Min(samples)
}

// BenchmarkProtect alternates batches of new servers with and without Protect,
// so that the collector's later work on them is counted too.
func BenchmarkProtect(b *testing.B) {
	cordon := quietCordon(b)
	const servers = 5000
	batch := func(protect func(*mcp.Server)) func() {
		return func() {
			for range servers {
				protect(mcptest.NewServer(nil))
			}
			liveHeap()
		}
	}
	ratio, bare := bench.Compare(b, batch(func(*mcp.Server) {}), batch(cordon.Protect))
	b.ReportMetric((ratio-1)*bare*1e6/servers, "µs/server")
}
