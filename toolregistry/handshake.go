package toolregistry

import (
	"runtime"
	"sync"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Before protocol version 2026-07-28 the instructions are sent once, and cannot
// be asked for again. These remember them for as long as the session lives.
var (
	sent     handshakes[mcp.ServerSession] // as they left Middleware
	received handshakes[mcp.ClientSession] // as they reached a Pin, which may withhold them
)

type handshakes[S any] struct {
	instructions sync.Map // from weak.Pointer[S] to string
}

func (h *handshakes[S]) store(session *S, instructions string) {
	key := weak.Make(session)
	if _, known := h.instructions.Swap(key, instructions); !known {
		runtime.AddCleanup(session, func(key weak.Pointer[S]) { h.instructions.Delete(key) }, key)
	}
}

func (h *handshakes[S]) load(session *S) (string, bool) {
	value, _ := h.instructions.Load(weak.Make(session))
	instructions, ok := value.(string)
	return instructions, ok
}

// receivedInstructions returns what the server last sent as its instructions.
func receivedInstructions(session *mcp.ClientSession) string {
	if instructions, ok := received.load(session); ok {
		return instructions
	}
	return session.InitializeResult().Instructions
}
