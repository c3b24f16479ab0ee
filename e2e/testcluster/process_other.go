//go:build !linux

package testcluster

import "syscall"

// childAttributes leaves a program in our process group: with no Pdeathsig, a
// signal to the group is the only one that reaches it when Stop is not called.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
