package testcluster

import "syscall"

// childAttributes ties a program's life to ours. Its own process group keeps
// it serving while a command that got Ctrl-C winds down.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
