package passkey_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/contrib/internal/passkeytest"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
)

// Every release must open this file as it is. Its passkeys are those of
// passkeytest, with their names as seeds.
const fixture = "testdata/keyring-v1.json"

const localhost = "http://localhost"

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "passkeys.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestVersion1StillApproves(t *testing.T) {
	clean := read(t, fixture)
	for _, content := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		w := newWiki(t, 0)
		require.NoError(t, os.WriteFile(w.path, []byte(content), 0o600))
		var ids []string
		for _, p := range w.passkeys() {
			agent := w.agent(p.Principal)
			passkeytest.Key{Seed: p.Name, Origin: w.origin}.Approve(t, w.ask(agent, aboutPage))
			w.runsOnce(agent, aboutPage)
			ids = append(ids, p.ID+" "+p.Principal)
		}
		assert.Equal(t, []string{"e1abce41f9569e64 editor", "abba58895c9ca5d1 "}, ids)
		assert.Equal(t, "Passkey enrolled", passkeytest.Key{Seed: "new", Origin: w.origin}.Enrol(t, w.base+"/enrol#2XKR62R2GYE7GKH7BZYNDDI645").Title)
	}
}

func TestBadFileIsAnErrorAndIsKept(t *testing.T) {
	good := read(t, fixture)
	edit := func(old, changed string) string {
		require.Contains(t, good, old)
		return strings.Replace(good, old, changed, 1)
	}
	for content, want := range map[string]string{
		"":                                             "damaged",
		"null":                                         "no version",
		`{"name":"another program's"}`:                 "no version",
		good[:len(good)/2]:                             "damaged",
		good + good:                                    "damaged",
		"\xff\xfe{\x00}\x00":                           "UTF-8",
		edit(`"version": 1`, `"version": 2`):           "upgrade",
		`{"version":2,"passkeys":{}}`:                  "upgrade",
		edit(`"name"`, `"label"`):                      "label",
		edit(`"principal": "editor",`, ""):             "no principal",
		edit(`"principal": "admin",`, ""):              "no principal",
		edit(`"host": "localhost",`, ""):               "needs a host",
		edit(`"localhost"`, `"Localhost"`):             "lower case",
		edit(`"public_key": "`, `"public_key": "AAAA`): "public_key",
		good + strings.Repeat(" ", 16<<20):             "16 MiB",
	} {
		path := write(t, content)
		keyring := passkey.File(path)
		_, newErr := passkey.New(t.Context(), localhost, keyring, nil)
		_, inviteErr := keyring.Invite(t.Context(), localhost, "")
		_, listErr := keyring.List(t.Context())
		for _, err := range []error{newErr, inviteErr, listErr, keyring.Revoke(t.Context(), "id")} {
			assert.ErrorContains(t, err, want)
			assert.ErrorContains(t, err, "passkeys.json")
		}
		assert.True(t, content == read(t, path), "the file was changed")
	}
	for path, want := range map[string]string{"": "empty", t.TempDir(): "not a regular file"} {
		_, err := passkey.File(path).Invite(t.Context(), localhost, "")
		assert.ErrorContains(t, err, want)
	}
}

func TestFileIsTheOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	path := filepath.Join(t.TempDir(), "new", "passkeys.json")
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(path, link))
	for i, name := range []string{path, link} {
		_, err := passkey.File(name).Invite(t.Context(), localhost, fmt.Sprint(i))
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
		assert.Equal(t, i+1, strings.Count(read(t, path), "token_hash"))
		require.NoError(t, os.Chmod(path, 0o644))
	}
	require.NoError(t, os.Chmod(path, 0o664))
	_, err := passkey.File(path).List(t.Context())
	assert.ErrorContains(t, err, "others can write")
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	path := write(t, read(t, fixture))
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			_, err := passkey.File(path).Invite(t.Context(), localhost, fmt.Sprint(i))
			assert.NoError(t, err)
			list, err := passkey.File(path).List(t.Context())
			assert.NoError(t, err)
			assert.Len(t, list, 2)
		})
	}
	wg.Wait()
	assert.Equal(t, 21, strings.Count(read(t, path), "token_hash"))
	left, err := filepath.Glob(path + ".*.tmp")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestKeyringRefusesMistakes(t *testing.T) {
	w := newWiki(t, 0)
	for i := range 32 {
		w.enrol("editor", fmt.Sprint("key", i))
	}
	_, err := w.operator.Invite(t.Context(), w.base, "editor")
	assert.ErrorContains(t, err, "revoke one first")
	_, err = w.operator.Invite(t.Context(), w.base, "editor\xff")
	assert.ErrorContains(t, err, "UTF-8")
	assert.ErrorContains(t, w.operator.Revoke(t.Context(), ""), "no passkey has the ID")
	assert.Len(t, w.passkeys(), 32)
}

type memory struct{ data []byte }

func (m *memory) Load(context.Context) ([]byte, error) { return m.data, nil }

func (m *memory) Update(_ context.Context, change func([]byte) ([]byte, error)) error {
	data, err := change(m.data)
	if err == nil {
		m.data = data
	}
	return err
}

// FuzzKeyring checks that a keyring that can be read keeps its passkeys when it is
// written, and that any other is not written.
func FuzzKeyring(f *testing.F) {
	f.Add([]byte(read(f, fixture)))
	f.Add([]byte(`{"version":1,"passkeys":[null],"invites":[{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		keyring := passkey.NewKeyring(&memory{data})
		before, listErr := keyring.List(t.Context())
		_, err := keyring.Invite(t.Context(), localhost, "new")
		if listErr != nil {
			require.Error(t, err)
			return
		}
		after, err := keyring.List(t.Context())
		require.NoError(t, err)
		require.Len(t, after, len(before))
		for i := range after {
			require.True(t, before[i].Enrolled.Equal(after[i].Enrolled))
			after[i].Enrolled = before[i].Enrolled
		}
		require.Equal(t, before, after)
	})
}
