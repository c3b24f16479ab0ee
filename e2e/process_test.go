package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// process is one run of the binary.
type process struct {
	*env
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (e *env) prepare(args ...string) *process {
	p := &process{env: e, cmd: exec.CommandContext(e.t.Context(), binary), exited: make(chan struct{})}
	for _, arg := range args {
		p.cmd.Args = append(p.cmd.Args, e.expand(arg))
	}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = e.dir, &p.stdout, &p.stderr
	p.cmd.Env = []string{"KUBECONFIG=" + e.kubeconfig, "HOME=" + e.dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	return p
}

func (p *process) launch() *process {
	p.t.Helper()
	must(p.t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // expect reads the status.
	}()
	p.t.Cleanup(func() { <-p.exited })
	return p
}

func (e *env) start(args ...string) *process {
	e.t.Helper()
	return e.prepare(args...).launch()
}

func (e *env) run(args ...string) *process {
	e.t.Helper()
	return e.start(args...).wait()
}

func (e *env) pipe(in io.Reader, args ...string) *process {
	e.t.Helper()
	p := e.prepare(args...)
	p.cmd.Stdin = in
	return p.launch().wait()
}

// up runs `bootstrap up`, which must succeed.
func (e *env) up(args ...string) *process {
	e.t.Helper()
	return e.run(append([]string{"up"}, args...)...).expect(0)
}

func (p *process) output() string { return p.stderr.String() + p.stdout.String() }

func (p *process) wait() *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not end:\n%s", p.cmd.Args[1:], p.output())
	}
	return p
}

// says waits until the process, still running, has printed each text.
func (p *process) says(texts ...string) *process {
	p.t.Helper()
	for _, text := range texts {
		text = p.expand(text)
		for deadline := time.After(patience); !strings.Contains(p.output(), text); {
			select {
			case <-deadline:
				p.t.Fatalf("%v never said %q:\n%s", p.cmd.Args[1:], text, p.output())
			case <-p.exited:
				p.t.Fatalf("%v ended instead of waiting and saying %q:\n%s", p.cmd.Args[1:], text, p.output())
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
	return p
}

// expect waits for the end, and checks the exit status and the output.
func (p *process) expect(status int, texts ...string) *process {
	p.t.Helper()
	if got := p.wait().cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d:\n%s", p.cmd.Args[1:], got, status, p.output())
	}
	for _, text := range texts {
		if !strings.Contains(p.output(), p.expand(text)) {
			p.t.Fatalf("%v did not say %q:\n%s", p.cmd.Args[1:], p.expand(text), p.output())
		}
	}
	return p
}

func (p *process) expectNot(texts ...string) *process {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.output(), p.expand(text)) {
			p.t.Fatalf("%v said %q:\n%s", p.cmd.Args[1:], p.expand(text), p.output())
		}
	}
	return p
}

// expectFailure checks the closing summary of an addon's failure, as opposed to the progress before it.
func (p *process) expectFailure(addon string, texts ...string) *process {
	p.t.Helper()
	_, summary, _ := strings.Cut(p.expect(1).stderr.String(), "\n"+addon+" failed:\n")
	for _, text := range texts {
		if !strings.Contains(summary, p.expand(text)) {
			p.t.Fatalf("the summary of %s lacks %q:\n%s", addon, p.expand(text), p.output())
		}
	}
	return p
}

func (p *process) interrupt() *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(os.Interrupt))
	return p.expect(130)
}

func (p *process) decode(into any) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), into); err != nil {
		p.t.Fatalf("standard output is not one JSON document: %v\n%s", err, p.output())
	}
}
