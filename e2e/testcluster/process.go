package testcluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

const (
	// startTimeout is generous because tests start several clusters on few cores.
	startTimeout = 3 * time.Minute
	probeTimeout = 10 * time.Second
	probePeriod  = 50 * time.Millisecond
)

// process is a program of the control plane.
type process struct {
	name   string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

func (w *workspace) startProcess(program string, args ...string) (*process, error) {
	name := filepath.Base(program)
	log, err := w.openLog(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(program, args...)
	cmd.Dir = w.folder
	// Nothing is inherited: HTTPS_PROXY or ETCD_* would reconfigure the program.
	// A lazier collector trades memory for a cheaper start.
	cmd.Env = []string{"GOGC=300", "HOME=" + w.folder, "TMPDIR=" + w.folder}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{w.lifeline}
	cmd.SysProcAttr = childAttributes()

	p := &process{name: name, log: log.Name(), cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends Pdeathsig when the starting thread ends, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // await reports ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

// kill returns once the process is gone. A nil process was never started.
func (p *process) kill() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

// await repeats probe until it passes, and gives up at once if the process ends.
func (p *process) await(ctx context.Context, probe func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		probeCtx, cancelProbe := context.WithTimeout(ctx, probeTimeout)
		err := probe(probeCtx)
		cancelProbe()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended with %s:\n%s", p.name, p.cmd.ProcessState, logTail(p.log))
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w", p.name, ctx.Err(), err)
		case <-time.After(probePeriod):
		}
	}
}
