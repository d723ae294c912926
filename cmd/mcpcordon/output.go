package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

func show(w io.Writer, result report, asJSON bool) error {
	if asJSON {
		return writeJSON(w, result)
	}
	_, err := io.WriteString(w, result.text())
	return err
}

// writeJSON writes one line of printable ASCII, which is exact for a program
// and harmless to a terminal.
func writeJSON(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(data)+1)
	for _, unit := range utf16.Encode([]rune(string(data))) {
		if unit <= '~' {
			line = append(line, byte(unit))
		} else {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

const maxMessageBytes = 8 << 10

// describe makes an error, which can hold the server's words, fit to print.
// Further lines are set off, so that none can pass for a verdict.
func describe(err error, server *target) string {
	message := strings.ReplaceAll(err.Error(), "toolregistry: ", "")
	if server != nil {
		message = server.redact(message)
	}
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + "..."
	}
	return strings.ReplaceAll(sanitize.Mark(strings.TrimSpace(message)), "\n", "\n  | ")
}

func countTools(n int) string {
	if n == 1 {
		return "1 tool"
	}
	return fmt.Sprintf("%d tools", n)
}
