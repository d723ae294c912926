package toolregistry

import (
	"bytes"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

const (
	lockFormat   = "mcpcordon-lock"
	lockVersion  = 1
	maxLockBytes = 128 << 20
)

var errLockSize = fmt.Errorf("a lock file cannot be larger than %d MiB", maxLockBytes>>20)

type lockFile struct {
	Format       string     `json:"format"`
	Version      float64    `json:"version"`
	Digest       string     `json:"digest"`
	Instructions string     `json:"instructions"`
	Tools        []lockTool `json:"tools"`
}

type lockTool struct {
	Name       string         `json:"name"`
	Digest     string         `json:"digest"`
	Definition jsontext.Value `json:"definition"`
}

// ReadLock reads a lock file and checks its definitions against its digests.
// Line ends, indentation, member order and a byte order mark do not matter. If
// there is no file, the error matches [fs.ErrNotExist].
func ReadLock(path string) (*Snapshot, error) {
	snapshot, err := readLock(path)
	if err != nil {
		return nil, fmt.Errorf("toolregistry: lock file %s: %w", path, err)
	}
	return snapshot, nil
}

func readLock(path string) (*Snapshot, error) {
	info, err := statRegular(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > maxLockBytes {
		return nil, errLockSize
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseLock(data)
}

func statRegular(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the path.
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return info, nil
}

func parseLock(data []byte) (*Snapshot, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, damaged(err)
	}
	// A later version may change everything but these two members.
	var header struct {
		Format  any `json:"format"`
		Version any `json:"version"`
	}
	err = json.Unmarshal(data, &header)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:min(syntax.ByteOffset, int64(len(data)))], []byte("\n"))
		return nil, damaged(fmt.Errorf("line %d: %w", line, syntax.Err))
	}
	if err != nil || header.Format != lockFormat {
		return nil, fmt.Errorf(`not a lock file: it lacks "format": %q`, lockFormat)
	}
	if version, _ := header.Version.(float64); version > lockVersion {
		return nil, fmt.Errorf("version %v is newer than this release reads (%d): upgrade mcpcordon", version, lockVersion)
	} else if version != lockVersion {
		return nil, damaged(errors.New("it has no valid version"))
	}
	var file lockFile
	if err := json.Unmarshal(data, &file, json.RejectUnknownMembers(true)); err != nil {
		return nil, damaged(err)
	}
	snapshot, err := file.snapshot()
	if err != nil {
		return nil, damaged(err)
	}
	return snapshot, nil
}

// damaged flattens cause, which can quote the file, into text that is safe to show.
func damaged(cause error) error {
	return fmt.Errorf("damaged (%s): restore it, or delete it and pin again", sanitize.Mark(cause.Error()))
}

func (f *lockFile) snapshot() (*Snapshot, error) {
	var b builder
	for _, locked := range f.Tools {
		var tool mcp.Tool
		if err := json.Unmarshal(locked.Definition, &tool); err != nil {
			return nil, fmt.Errorf("tool %+.100q: %w", locked.Name, err)
		}
		if err := b.add(&tool); err != nil {
			return nil, err
		}
		// Both what a reviewer read and what will be enforced must match.
		if tool.Name != locked.Name || locked.Definition.Canonicalize() != nil ||
			digestOf(locked.Definition) != locked.Digest || b.tools[tool.Name].digest != locked.Digest {
			return nil, fmt.Errorf("tool %+.100q does not match its digest", locked.Name)
		}
	}
	snapshot, err := b.finish(f.Instructions)
	if err == nil && snapshot.digest != f.Digest {
		return nil, errors.New("the instructions and tools do not match the digest")
	}
	return snapshot, err
}

// WriteLock writes s to a lock file, replacing any file at path. The file is
// replaced whole or not at all, and keeps its permissions. The same snapshot
// always gives the same bytes.
func (s *Snapshot) WriteLock(path string) error {
	data, err := s.lock(maxLockBytes)
	if err == nil {
		err = replaceFile(path, data)
	}
	if err != nil {
		return fmt.Errorf("toolregistry: writing lock file %s: %w", path, err)
	}
	return nil
}

func (s *Snapshot) lock(limit int64) ([]byte, error) {
	file := lockFile{Format: lockFormat, Version: lockVersion, Digest: s.digest, Instructions: s.instructions}
	for _, name := range s.names {
		file.Tools = append(file.Tools, lockTool{name, s.tools[name].digest, s.tools[name].definition})
	}
	compact, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	// Indentation alone can pass the size limit many times over, so it is added
	// a token at a time.
	var indented strings.Builder
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(compact)), jsontext.NewEncoder(&indented, jsontext.WithIndent("  "))
	for dec.PeekKind() != 0 && enc.OutputOffset() <= limit {
		token, err := dec.ReadToken()
		if err == nil {
			err = enc.WriteToken(token)
		}
		if err != nil {
			return nil, err
		}
	}
	if enc.OutputOffset() <= limit {
		if data := escapeHidden(indented.String()); int64(len(data)) <= limit {
			return data, nil
		}
	}
	return nil, errLockSize
}

// escapeHidden spells the hidden characters of a JSON text as escapes, so that
// a reviewer sees them. Outside its strings, JSON has none.
func escapeHidden(text string) []byte {
	out := make([]byte, 0, len(text))
	done := 0
	for _, finding := range sanitize.Find(text) {
		out = append(out, text[done:finding.Offset]...)
		for _, unit := range utf16.Encode([]rune(finding.Text)) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
		done = finding.Offset + len(finding.Text)
	}
	return append(out, text[done:]...)
}

func replaceFile(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	existing, err := statRegular(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Unlike os.CreateTemp, this leaves a new file's permissions to the umask.
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".mcpcordon-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer os.Remove(temp.Name())
	if existing != nil {
		err = temp.Chmod(existing.Mode().Perm())
	}
	if err == nil {
		_, err = temp.Write(data)
	}
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
