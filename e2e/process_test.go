package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"example.com/bootstrap/e2e/clustertest"
)

// process is one run of the binary.
type process struct {
	*env
	cmd            *exec.Cmd
	stdout, stderr clustertest.Transcript
	exited         chan struct{}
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

// command returns the Command to which the checks of output delegate.
func (p *process) command() clustertest.Command {
	return clustertest.Command{Env: p.base(), Name: fmt.Sprint(p.cmd.Args[1:]), Stdout: &p.stdout, Stderr: &p.stderr, Done: p.exited}
}

func (p *process) output() string { return p.command().Output() }

func (p *process) wait() *process {
	p.t.Helper()
	p.command().Wait()
	return p
}

// says waits until the process, still running, has printed each text.
func (p *process) says(texts ...string) *process {
	p.t.Helper()
	p.command().AwaitText(texts...)
	return p
}

// expect waits for the end, and checks the exit status and the output.
func (p *process) expect(status int, texts ...string) *process {
	p.t.Helper()
	if got := p.wait().cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d:\n%s", p.cmd.Args[1:], got, status, p.output())
	}
	p.command().ExpectText(texts...)
	return p
}

func (p *process) expectNot(texts ...string) *process {
	p.t.Helper()
	p.command().ExpectNoText(texts...)
	return p
}

// expectFailure checks the closing summary of an addon's failure, as opposed to the progress before it.
func (p *process) expectFailure(addon string, texts ...string) *process {
	p.t.Helper()
	p.expect(1).command().ExpectFailureText(addon, texts...)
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
