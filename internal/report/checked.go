package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"syscall"
)

// CheckedOutput is a standard output that remembers its first failed write, so that no print has to check for one.
// It writes nothing after that failure, as output with a gap could pass for complete.
type CheckedOutput struct {
	Out io.Writer
	mu  sync.Mutex
	err error
}

func (c *CheckedOutput) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.Out.Write(data)
	// A closed pipe means that the reader has seen enough, as with `| head`.
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return n, err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	c.err = fmt.Errorf("cannot write to standard output: %w", err)
	return n, c.err
}

// Err returns the error of the first failed write, or nil.
func (c *CheckedOutput) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}
