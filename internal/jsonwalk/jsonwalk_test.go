package jsonwalk

import (
	"encoding/json"
	"encoding/json/jsontext"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dropX(doc string) (string, error) {
	return Rewrite(doc, func(at *Cursor) error {
		if at.IsKey && at.Value == "x" {
			at.DropMember(func(string) bool { return true })
		}
		return nil
	})
}

func TestDropMember(t *testing.T) {
	for doc, want := range map[string]string{
		`{"x":{"a":1}}`:                      `{}`,
		`{"x":{}, "a":2}`:                    `{ "a":2}`,
		`{"a":[1,2] , "x" : {}}`:             `{"a":[1,2] }`,
		`{"x":{},"x":{},"a":3,"x":{}}`:       `{"a":3}`,
		`[1,{"x":{}},{"a":{},"x":{}}]`:       `[1,{},{"a":{}}]`,
		`{"x":{"a":"}"},"x":{"a":{}},"x":1}`: `{"x":{"a":"}"},"x":{"a":{}},"x":1}`,
	} {
		got, err := dropX(doc)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

// FuzzRewrite holds the walker to jsontext's reading of the same bytes.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{`{"x":1,"a\\":["\"",{"x":{}}],"\ud83d\ude00":"\u00e9\/\b"}`, `"\ud800\u0041"`, `]`, `{"x"`, `"\u12"`, `{,"x":1}`, ` [ ] `} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, doc string) {
		type text struct {
			value string
			isKey bool
		}
		read := func(doc string) (texts []text) {
			dec := jsontext.NewDecoder(strings.NewReader(doc), lenient...)
			for {
				kind, n := dec.StackIndex(dec.StackDepth())
				token, err := dec.ReadToken()
				if err != nil {
					return texts
				}
				if token.Kind() == '"' {
					texts = append(texts, text{token.String(), kind == '{' && n%2 == 0})
				}
			}
		}
		var seen, written []text
		out, err := Rewrite(doc, func(at *Cursor) error {
			require.Equal(t, len(at.Raw), RawLen(at.Raw, len(at.Value)))
			value := string([]rune(at.Value))
			seen, written = append(seen, text{value, at.IsKey}), append(written, text{value + "\"\x01", at.IsKey})
			at.Set(value + "\"\x01")
			return nil
		})
		dropped, dropErr := dropX(doc)
		object, isObject := ParseObject(doc)
		if !json.Valid([]byte(doc)) || strings.Count(doc, "[")+strings.Count(doc, "{") > MaxDepth {
			return
		}
		require.NoError(t, err)
		require.NoError(t, dropErr)
		require.True(t, Valid(out) && Valid(dropped))
		require.Subset(t, read(doc), read(dropped))
		require.Equal(t, written, read(out))
		require.Equal(t, First(doc) == '{', isObject)
		if utf8.ValidString(doc) {
			require.Equal(t, read(doc), seen)
			if isObject {
				require.Equal(t, read(doc), read(object.String()))
			}
		}
	})
}
