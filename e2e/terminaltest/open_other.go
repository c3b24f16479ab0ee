//go:build !linux

package terminaltest

import "github.com/creack/pty"

var open = pty.Open
