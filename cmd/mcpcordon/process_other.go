//go:build !unix

package main

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func kill(server *os.Process) { _ = server.Kill() }
