package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// TestMain lets the test binary stand in for a server on stdio.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	server := honest()
	switch os.Args[2] {
	case "modern":
		server = serverOf(&mcp.ServerOptions{SupportedProtocolVersions: []string{"2026-07-28"}}, search("Search.", true))
	case "dies":
		log.Fatal("no API key " + hostile)
	case "dies-listing":
		server = answering(func(context.Context, mcp.Request) (mcp.Result, error) { panic("out of memory") })
	case "hangs":
		time.Sleep(time.Minute)
	case "babbles":
		fmt.Println("Listening on stdio")
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func stdio(behaviour string) []string { return []string{"--", os.Args[0], "serve", behaviour} }

func TestStdioGivesTheSameDigestAsHTTP(t *testing.T) {
	lock := lockPath(t)
	cli(t, "pin", "-lock", lock, serve(t, honest())).requires(t, exitOK)
	for _, behaviour := range []string{"honest", "modern"} {
		cli(t, append([]string{"verify", "-lock", lock}, stdio(behaviour)...)...).requires(t, exitOK, "matches")
	}
}

func TestStdioServerThatFails(t *testing.T) {
	for want, args := range map[string][]string{
		"no API key \u27e6U+001B\u27e7": stdio("dies"),
		"exited or hung up":             stdio("dies-listing"),
		"timed out after 200ms":         append([]string{"-timeout", "200ms"}, stdio("hangs")...),
		"other than JSON-RPC":           stdio("babbles"),
		"executable file not found":     {"--", "mcpcordon-no-such-server"},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			requireCannotTell(t, want, args...)
		})
	}
}

func TestServerFromAnotherSDK(t *testing.T) {
	const everything = "../../interop/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
	_, noNode := exec.LookPath("node")
	_, noServer := os.Stat(everything)
	if (noNode != nil || noServer != nil) && os.Getenv("CI") == "" {
		t.Skip("needs node, and npm ci in interop/")
	}
	lock := lockPath(t)
	target := []string{"-lock", lock, "--", "node", everything, "stdio"}
	cli(t, append([]string{"pin"}, target...)...).requires(t, exitOK, "Created")
	cli(t, append([]string{"verify"}, target...)...).requires(t, exitOK, "matches")
	locked, err := toolregistry.ReadLock(lock)
	require.NoError(t, err)
	assert.NotEmpty(t, locked.Instructions())
	assert.NotEmpty(t, locked.ToolDigest("trigger-elicitation-request"), "it is shown only to clients that declare elicitation")

	output, err := exec.Command("node", "../../toolregistry/testdata/digest.mjs", "--", "node", everything, "stdio").Output()
	require.NoError(t, err)
	var javaScript struct{ Digest string }
	require.NoError(t, json.Unmarshal(output, &javaScript))
	assert.Equal(t, locked.Digest(), javaScript.Digest)

	tools := locked.Tools()
	require.Equal(t, "echo", tools[0].Name)
	tools[0].Annotations.ReadOnlyHint = !tools[0].Annotations.ReadOnlyHint
	cli(t, "pin", "-lock", lock, serve(t, serverOf(&mcp.ServerOptions{Instructions: locked.Instructions()}, tools...))).requires(t, exitOK)
	result := cli(t, append([]string{"verify"}, target...)...).requires(t, exitChanged, `"echo" at "/annotations/readOnlyHint"`)
	assert.Equal(t, 1, strings.Count(result.stdout, "changed"))
}
