//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the server a session of its own. It then has no /dev/tty to
// write to, and the children of a launcher such as npx can be ended with it.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func kill(server *os.Process) { _ = syscall.Kill(-server.Pid, syscall.SIGKILL) }
