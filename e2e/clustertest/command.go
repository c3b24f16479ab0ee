package clustertest

import (
	"bytes"
	"strings"
	"sync"
	"time"
)

// Transcript is a stream of output that a test may read while it is being written.
type Transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *Transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Command checks what one command prints, whether it runs as a process or in a goroutine.
type Command struct {
	Env *Env
	// Name stands for the command in a test's failure.
	Name           string
	Stdout, Stderr *Transcript
	// Done is closed once the command has ended and printed everything.
	Done <-chan struct{}
}

// Output is all that the command has printed so far.
func (c Command) Output() string { return c.Stderr.String() + c.Stdout.String() }

// Wait returns once the command has ended.
func (c Command) Wait() {
	c.Env.T.Helper()
	select {
	case <-c.Done:
	case <-time.After(Timeout):
		c.Env.T.Fatalf("%s did not end:\n%s", c.Name, c.Output())
	}
}

// AwaitText waits until the command, still running, has printed each text.
func (c Command) AwaitText(texts ...string) {
	c.Env.T.Helper()
	for _, text := range texts {
		text = c.Env.Expand(text)
		for deadline := time.After(Timeout); !strings.Contains(c.Output(), text); {
			select {
			case <-deadline:
				c.Env.T.Fatalf("%s never said %q:\n%s", c.Name, text, c.Output())
			case <-c.Done:
				c.Env.T.Fatalf("%s ended instead of waiting and saying %q:\n%s", c.Name, text, c.Output())
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
}

// ExpectText checks that the command has printed each text.
func (c Command) ExpectText(texts ...string) {
	c.Env.T.Helper()
	for _, text := range texts {
		if text = c.Env.Expand(text); !strings.Contains(c.Output(), text) {
			c.Env.T.Fatalf("%s did not say %q:\n%s", c.Name, text, c.Output())
		}
	}
}

// ExpectNoText checks that the command has printed none of the texts.
func (c Command) ExpectNoText(texts ...string) {
	c.Env.T.Helper()
	for _, text := range texts {
		if text = c.Env.Expand(text); strings.Contains(c.Output(), text) {
			c.Env.T.Fatalf("%s said %q:\n%s", c.Name, text, c.Output())
		}
	}
}

// ExpectFailureText looks for each text in the closing summary of an addon's failure, as opposed to the progress before it.
func (c Command) ExpectFailureText(addon string, texts ...string) {
	c.Env.T.Helper()
	_, summary, _ := strings.Cut(c.Stderr.String(), "\n"+addon+" failed:\n")
	for _, text := range texts {
		if text = c.Env.Expand(text); !strings.Contains(summary, text) {
			c.Env.T.Fatalf("the summary of %s lacks %q:\n%s", addon, text, c.Output())
		}
	}
}
