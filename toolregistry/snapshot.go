package toolregistry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The limits on what a server can make a client hold or wait for.
const (
	maxTools      = 10_000
	maxEmptyPages = 1_000
	maxBytes      = 32 << 20 // definitions, instructions and cursors together
	maxDepth      = 100      // of one definition
)

// A Snapshot is a server's instructions and tools at one moment. It never
// changes, and is safe for concurrent use.
type Snapshot struct {
	instructions string
	tools        map[string]entry
	names        []string // the keys of tools, in digest order
	digest       string
}

type entry struct {
	definition []byte // in RFC 8785 form
	digest     string
}

// Digest returns "sha256:" and 64 hexadecimal digits that identify the
// instructions and all the tools.
func (s *Snapshot) Digest() string { return s.digest }

// ToolDigest returns the digest of one tool, or "" if there is no such tool.
func (s *Snapshot) ToolDigest(name string) string { return s.tools[name].digest }

// Instructions returns the server's instructions.
func (s *Snapshot) Instructions() string { return s.instructions }

// Tools returns a copy of each tool's definition, sorted by name.
func (s *Snapshot) Tools() []*mcp.Tool {
	tools := make([]*mcp.Tool, len(s.names))
	for i, name := range s.names {
		tools[i] = new(mcp.Tool)
		// A definition was encoded from a Tool, so it decodes into one.
		_ = json.Unmarshal(s.tools[name].definition, tools[i])
	}
	return tools
}

// A builder collects tools into a Snapshot, within the limits.
type builder struct {
	tools map[string]entry
	size  int
}

func (b *builder) add(tool *mcp.Tool) error {
	if tool == nil || tool.Name == "" {
		return errors.New("a tool has no name")
	}
	name := string([]rune(tool.Name)) // valid UTF-8, as a client would receive it
	if _, ok := b.tools[name]; ok {
		return fmt.Errorf("two tools are named %+.100q", name)
	}
	if len(b.tools) == maxTools {
		return fmt.Errorf("there are more than %d tools", maxTools)
	}
	data, err := define(tool)
	if err != nil {
		return fmt.Errorf("tool %+.100q: %w", name, err)
	}
	if b.tools == nil {
		b.tools = make(map[string]entry)
	}
	b.tools[name] = entry{data, digestOf(data)}
	return b.spend(len(data))
}

func (b *builder) spend(bytes int) error {
	if b.size += bytes; b.size > maxBytes {
		return fmt.Errorf("the tools and instructions take more than %d MiB", maxBytes>>20)
	}
	return nil
}

func (b *builder) finish(instructions string) (*Snapshot, error) {
	if err := b.spend(len(instructions)); err != nil {
		return nil, err
	}
	s := &Snapshot{
		instructions: string([]rune(instructions)),
		tools:        b.tools,
		names:        slices.SortedFunc(maps.Keys(b.tools), compareNames),
	}
	quoted, err := canonical(s.instructions)
	if err != nil {
		return nil, err
	}
	// The parts are canonical and in order, so the whole is canonical.
	whole := make([]byte, 0, b.size+len(s.names)+64)
	whole = fmt.Appendf(whole, `{"instructions":%s,"tools":[`, quoted)
	for i, name := range s.names {
		if i > 0 {
			whole = append(whole, ',')
		}
		whole = append(whole, s.tools[name].definition...)
	}
	s.digest = digestOf(append(whole, "]}"...))
	return s, nil
}

func orEmpty(s *Snapshot) *Snapshot {
	if s == nil {
		s, _ = new(builder).finish("") // Nothing is within every limit.
	}
	return s
}
