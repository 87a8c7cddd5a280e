package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// process is a server that runs until it is stopped.
type process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// start runs a server, with its output in the log of that name. The kernel
// kills it if this program dies without closing the rig.
func (r *Rig) start(name string, argv ...string) (*process, error) {
	log, err := os.Create(r.log(name))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command("setpriv", append([]string{"--pdeathsig=KILL", "--"}, argv...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Dir, log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // await reports an early end
	}()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes = append(r.processes, p)
	return p, nil
}

// stop kills the process and waits for it. Nothing in a rig has state worth a graceful end.
func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGKILL) // it may have ended already
	<-p.done
}

// await is Await, but gives up at once if the process ends.
func (p *process) await(ctx context.Context, check func(context.Context) error) error {
	return Await(ctx, func(ctx context.Context) error {
		select {
		case <-p.done:
			return fmt.Errorf("%w (%v):\n%s", errFinal, p.cmd.ProcessState, tail(p.log))
		default:
			return check(ctx)
		}
	})
}

// tail returns the end of a log, to explain a failure.
func tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-4000):])
}

// Get returns the body of a reply with status 200.
func Get(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return fetch(ctx, http.DefaultClient, url, "")
}

// fetch posts payload, or gets the URL if that is empty.
func fetch(ctx context.Context, client *http.Client, url, payload string) ([]byte, error) {
	method := http.MethodGet
	if payload != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(payload))
	if err != nil {
		return nil, err
	}
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %.200s", method, request.URL.Redacted(), reply.Status, body)
	}
	return body, err
}

// answers is a check that passes when url answers with status 200. It asks
// briefly, because QEMU accepts connections for a guest that is still booting.
func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_, err := Get(ctx, url)
		return err
	}
}
