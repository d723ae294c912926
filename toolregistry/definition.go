package toolregistry

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// definition is the part of a tool that the digest covers. It is a stored
// format, so it shares no type with the SDK, whose types may gain members.
type definition struct {
	Meta         map[string]any  `json:"_meta,omitempty"`
	Annotations  annotations     `json:"annotations"`
	Description  string          `json:"description,omitempty"`
	Icons        []icon          `json:"icons,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	Name         string          `json:"name"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Title        string          `json:"title,omitempty"`
}

// annotations gives a default only to the two hints whose absence the SDK
// cannot report. Clients are free to treat the absence of the others specially.
type annotations struct {
	Destructive *bool  `json:"destructiveHint,omitempty"`
	Idempotent  bool   `json:"idempotentHint"`
	OpenWorld   *bool  `json:"openWorldHint,omitempty"`
	ReadOnly    bool   `json:"readOnlyHint"`
	Title       string `json:"title,omitempty"`
}

type icon struct {
	MIMEType string   `json:"mimeType,omitempty"`
	Sizes    []string `json:"sizes,omitempty"`
	Source   string   `json:"src"`
	Theme    string   `json:"theme,omitempty"`
}

// define returns the RFC 8785 form of tool's definition.
func define(tool *mcp.Tool) ([]byte, error) {
	def := definition{Meta: tool.Meta, Description: tool.Description, Name: tool.Name, Title: tool.Title}
	if a := tool.Annotations; a != nil {
		def.Annotations = annotations{a.DestructiveHint, a.IdempotentHint, a.OpenWorldHint, a.ReadOnlyHint, a.Title}
	}
	for _, i := range tool.Icons {
		def.Icons = append(def.Icons, icon{i.MIMEType, i.Sizes, i.Source, string(i.Theme)})
	}
	var err error
	if def.InputSchema, err = schemaJSON(tool.InputSchema); err != nil {
		return nil, err
	}
	if def.OutputSchema, err = schemaJSON(tool.OutputSchema); err != nil {
		return nil, err
	}
	return canonical(def)
}

// schemaJSON returns nil for a schema that goes on the wire as null.
func schemaJSON(schema any) (json.RawMessage, error) {
	data, err := json.Marshal(schema)
	if err != nil || string(data) == "null" {
		return nil, err
	}
	return data, nil
}

// canonical encodes v as the SDK would, and returns the RFC 8785 form of that.
// Invalid Unicode becomes U+FFFD, as it does on the way to a client.
func canonical(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	if err := checkDepth(data); err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	if err := value.Canonicalize(jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	return value, nil
}

func checkDepth(data []byte) error {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxDepth {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	for dec.StackDepth() <= maxDepth {
		if _, err := dec.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("it is nested more than %d deep", maxDepth)
}

func digestOf(canonical []byte) string {
	sum := sha256.Sum256(canonical)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// compareNames orders strings by UTF-16 code units, as RFC 8785 orders members.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		ra, na := utf8.DecodeRuneInString(a)
		rb, nb := utf8.DecodeRuneInString(b)
		if ra != rb {
			return cmp.Compare(utf16Rank(ra), utf16Rank(rb))
		}
		a, b = a[na:], b[nb:]
	}
	return cmp.Compare(len(a), len(b))
}

// utf16Rank moves U+E000 to U+FFFF after the characters that need surrogates.
func utf16Rank(r rune) rune {
	if r >= 0xE000 && r <= 0xFFFF {
		return r + utf8.MaxRune
	}
	return r
}
