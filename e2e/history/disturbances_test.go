package history

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

// faultRate is the share of a run's requests that fail, which for most runs is none.
func (a *author) faultRate() float64 {
	if a.chance(15) {
		return float64(5+a.IntN(20)) / 100
	}
	return 0
}

// loseRecord deletes the record, or puts back that of an earlier step. It does so for all addons, or for one.
func (a *author) loseRecord() {
	addon := pick(a, "", "", pick(a, a.installed.enabled()...).Name)
	whose := strings.TrimSuffix("of "+addon, "of ")
	// The last step's record is the present one, so there has to be a step before that.
	if finished := len(a.steps) - 1; finished > 1 && a.chance(70) {
		step := a.IntN(finished - 1)
		a.add("record: restored", strings.TrimSpace(fmt.Sprintf("as after step %d %s", step+1, whose)), func(h *history) bool {
			h.wasRestored = true
			return h.replaceRecords(addon, h.backups[step])
		})
		return
	}
	a.add("record: deleted", whose, func(h *history) bool { return h.replaceRecords(addon, nil) })
}

func (h *history) replaceRecords(addon string, backup snapshot) bool {
	isChosen := func(o *unstructured.Unstructured) bool {
		// Journals stay, as nothing is promised of the earlier values without them. So does history, which then outlives its record.
		return o.Object["type"] == recordType && (addon == "" || o.GetLabels()["bootstrap/addon"] == addon)
	}
	for _, o := range h.records(h.script.stateNamespace) {
		if isChosen(o) {
			h.kubectlDelete(o)
			h.recordLost = true
		}
	}
	for _, o := range backup {
		if o = o.DeepCopy(); isChosen(o) {
			o.SetResourceVersion("")
			o.SetManagedFields(nil)
			h.create(o.GetNamespace(), "kubectl-create", o.Object)
			h.recordLost = true
		}
	}
	return h.recordLost
}

// trespass runs the config with another owner's object in it, which has to be refused before any write.
func (a *author) trespass() {
	name := helmsName
	if a.twinStateNamespace != "" {
		name = twinsName
	}
	a.add("run: plan and up with another owner's object", name, func(h *history) bool {
		c := h.config.clone()
		c.Addons = append(c.Addons, &addon{Name: "trespass", Namespace: h.Name, Objects: []*object{{Kind: "ConfigMap", Name: name, Data: map[string]string{"a": "ours"}}}})
		h.remember(h.config)
		h.expectRefusal(h.runOn(c, h.script.stateNamespace, nil, "plan"), h.runOn(c, h.script.stateNamespace, nil, "up", "-y", "--no-wait"))
		return true
	})
}

// delivery is what becomes of the write at which a run is killed.
type delivery string

const (
	lost       delivery = "before the server gets a write"
	unanswered delivery = "before a write is answered"
	late       delivery = "with a write that lands after the next run"
)

// lateWrite is an apply that a killed run had sent.
type lateWrite struct {
	request testcluster.Request
	body    []byte
}

func (a *author) killPoint() (write int, how delivery) {
	write, how = 1+a.IntN(9), pick(a, lost, unanswered, unanswered, late)
	if a.edits {
		write += a.IntN(4) // Each edit takes three writes.
	}
	if how == late {
		write = 1
	}
	return write, how
}

func (a *author) kill(args ...string) {
	write, how := a.killPoint()
	a.add("kill: "+string(how), fmt.Sprintf("%s, at write %d", strings.Join(args, " "), write), func(h *history) bool {
		h.remember(h.config)
		return h.kill(write, how, func(started func(*os.Process)) *outcome {
			return h.runOn(h.config, h.script.stateNamespace, started, args...)
		})
	})
}

// kill runs the binary and sends it SIGKILL at its nth write. It reports false if the run ended before that.
func (h *history) kill(n int, how delivery, start func(started func(*os.Process)) *outcome) bool {
	var (
		mu       sync.Mutex
		count    int
		underWay sync.WaitGroup
		process  = make(chan *os.Process, 1)
	)
	remove := h.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if !r.IsWrite {
			next.ServeHTTP(w, req)
			return
		}
		body, err := io.ReadAll(req.Body)
		mu.Lock()
		if err != nil || count >= n {
			mu.Unlock()
			panic(http.ErrAbortHandler)
		}
		// The Lease is written by the clock, so its writes can't be counted.
		if r.Resource != "leases" && (how != late || h.canLandLate(r, req)) {
			count++
		}
		isLast := count == n
		underWay.Add(1)
		defer underWay.Done()
		mu.Unlock()

		// A write that is passed on is seen to its end, so that the oracle looks at a cluster at rest.
		req = req.WithContext(context.WithoutCancel(req.Context()))
		req.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder()
		if !isLast || how == unanswered {
			next.ServeHTTP(answer, req)
		}
		if isLast {
			if how == late {
				h.lateWrite = &lateWrite{r, body}
			}
			_ = (<-process).Kill() // The exit status tells whether it worked.
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The run may be dead by now.
	})
	run := start(func(p *os.Process) { process <- p })
	remove()
	mu.Lock()
	count = n
	mu.Unlock()
	underWay.Wait()

	killed := run.status == -1
	if killed {
		h.wasKilled = true
		h.expireLease()
	} else {
		h.expectStatus(run, 0)
	}
	h.look()
	h.letControllersWork()
	return killed
}

// canLandLate is true for the apply of an object. A hook's is left out, as nothing promises to repair what a hook leaves.
// So are a journal's, a record's and a revision's.
func (h *history) canLandLate(r testcluster.Request, req *http.Request) bool {
	return strings.HasPrefix(r.Namespace, h.Name) && r.Namespace != h.targetNamespace() && !strings.HasPrefix(r.Name, hookPrefix) &&
		!clustertest.IsBookkeeping(r) && req.Header.Get("Content-Type") == string(types.ApplyPatchType)
}

// landLateWrite sends the write that a killed run had under way, if there is one.
func (h *history) landLateWrite() {
	write := h.lateWrite
	if h.lateWrite = nil; write == nil {
		return
	}
	request := h.Typed.Discovery().RESTClient().Patch(types.ApplyPatchType).AbsPath(write.request.Path).Body(write.body)
	for key := range write.request.Query {
		request.Param(key, write.request.Query.Get(key))
	}
	err := request.Do(h.T.Context()).Error()
	if apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		return
	}
	must(h.T, err)
	h.counts.add("kill: a late write landed")
	before := h.live
	h.live = h.snapshot()
	h.learnSecrets(h.live)
	for i := range h.live {
		if _, isWanted := h.config.wantedByID()[i]; before[i] == nil && !isWanted {
			h.unrecorded[i] = true
		}
	}
	h.letControllersWork()
}

// expireLease spares the next run the wait for a dead run's Lease.
func (h *history) expireLease() {
	patch := toJSON(fields{"spec": fields{"renewTime": "2000-01-01T00:00:00.000000Z"}})
	_, err := h.Typed.CoordinationV1().Leases(h.script.stateNamespace).Patch(h.T.Context(), "bootstrap."+h.Name, mergePatch, []byte(patch), metav1.PatchOptions{})
	must(h.T, err)
}
