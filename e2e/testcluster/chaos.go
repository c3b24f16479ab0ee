package testcluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fault is a kind of fault that a Proxy injects and counts.
type Fault string

// The faults of Chaos.
const (
	Fault429             Fault = "429"
	Fault429RetryAfter   Fault = "429 with Retry-After"
	Fault500             Fault = "500"
	Fault502             Fault = "502"
	Fault503             Fault = "503"
	Fault504             Fault = "504"
	FaultStreamReset     Fault = "stream reset"
	FaultConnectionReset Fault = "connection reset"
	FaultLostReply       Fault = "reply lost after the write"
	FaultStaleDiscovery  Fault = "stale discovery"
	FaultDroppedWatch    Fault = "dropped watch"
)

// The faults of HideKind and FreezeDiscovery.
const (
	FaultHiddenKind      Fault = "hidden kind"
	FaultFrozenDiscovery Fault = "frozen discovery"
)

const (
	// A connection reset also ends every other request on that connection, so
	// it is drawn this many times less often than another fault.
	connectionResetRarity = 10
	// A dropped watch is cut within this time and this many bytes.
	longestDroppedWatch = 500 * time.Millisecond
	largestDroppedWatch = 8 << 10
)

type chaos struct {
	proxy *Proxy
	rate  float64

	mu      sync.Mutex
	random  *rand.Rand
	history map[discoveryQuestion][]discoveryAnswer
}

// verdict is what chaos does to one request; the zero value lets it pass.
type verdict struct {
	fault Fault
	stale discoveryAnswer
	// cutAt, from 0 to 1, is how far a dropped watch gets.
	cutAt float64
}

// Chaos fails the share rate (0 to 1) of all requests, each with a fault that
// fits it. The same seed and the same order of requests give the same faults.
// Faults counts them.
func (p *Proxy) Chaos(seed int64, rate float64) (stop func()) {
	c := &chaos{proxy: p, rate: rate, random: rand.New(rand.NewPCG(uint64(seed), 0)), history: map[discoveryQuestion][]discoveryAnswer{}}
	return p.Intercept(c.handle)
}

func (c *chaos) draw(r Request, req *http.Request) verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.random.Float64() >= c.rate {
		return verdict{}
	}
	v := verdict{cutAt: c.random.Float64()}
	faults := []Fault{Fault429, Fault429RetryAfter, Fault500, Fault502, Fault503, Fault504, FaultStreamReset}
	// Faults that fit few requests weigh more, or a short run would miss them.
	switch earlier := c.history[questionOf(req)]; {
	case r.IsWrite:
		faults = append(faults, FaultLostReply, FaultLostReply)
	case r.IsWatch:
		faults = append(faults, slices.Repeat([]Fault{FaultDroppedWatch}, len(faults))...)
	case r.IsDiscovery && len(earlier) > 0:
		faults = append(faults, slices.Repeat([]Fault{FaultStaleDiscovery}, len(faults))...)
		v.stale = earlier[c.random.IntN(len(earlier))]
	}
	v.fault = faults[c.random.IntN(len(faults))]
	if v.fault == FaultStreamReset && c.random.IntN(connectionResetRarity) == 0 {
		v.fault = FaultConnectionReset
	}
	return v
}

func (c *chaos) handle(r Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
	v := c.draw(r, req)
	if v.fault != "" {
		c.proxy.count(v.fault)
	}
	switch v.fault {
	case Fault429RetryAfter:
		w.Header().Set("Retry-After", "1")
		fallthrough
	case Fault429:
		writeFailure(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, "Too many requests, please try again later.")
	case Fault500:
		writeFailure(w, http.StatusInternalServerError, metav1.StatusReasonInternalError, "Internal error occurred: etcdserver: leader changed")
	case Fault502:
		// It comes from a load balancer, so it is not a Status.
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	case Fault503:
		writeFailure(w, http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, "the server is currently unable to handle the request")
	case Fault504:
		writeFailure(w, http.StatusGatewayTimeout, metav1.StatusReasonTimeout, "Timeout: request did not complete within the allotted timeout")
	case FaultConnectionReset:
		resetConnection(req)
		panic(http.ErrAbortHandler)
	case FaultStreamReset:
		panic(http.ErrAbortHandler)
	case FaultLostReply:
		next.ServeHTTP(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	case FaultStaleDiscovery:
		v.stale.send(w)
	case FaultDroppedWatch:
		ctx, cancel := context.WithTimeout(req.Context(), time.Duration(v.cutAt*float64(longestDroppedWatch)))
		defer cancel()
		next.ServeHTTP(&cutWriter{ResponseWriter: w, remaining: int(v.cutAt * largestDroppedWatch)}, req.WithContext(ctx))
		panic(http.ErrAbortHandler)
	default:
		if r.IsDiscovery {
			c.passDiscovery(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	}
}

// passDiscovery keeps each distinct answer, to serve it again as a stale one.
func (c *chaos) passDiscovery(w http.ResponseWriter, req *http.Request, next http.Handler) {
	question := questionOf(req)
	answer := question.ask(req.Context(), next)
	c.mu.Lock()
	known := slices.ContainsFunc(c.history[question], func(a discoveryAnswer) bool { return bytes.Equal(a.body, answer.body) })
	if !known && (answer.status == http.StatusOK || answer.status == http.StatusNotFound) {
		c.history[question] = append(c.history[question], answer)
	}
	c.mu.Unlock()
	answer.send(w)
}

func writeFailure(w http.ResponseWriter, code int32, reason metav1.StatusReason, message string) {
	writeJSON(w, int(code), metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	})
}

// resetConnection sends a TCP RST rather than an orderly close.
func resetConnection(req *http.Request) {
	if conn, ok := req.Context().Value(connKey{}).(*tls.Conn); ok {
		if tcp, ok := conn.NetConn().(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
			_ = tcp.Close()
		}
	}
}

// cutWriter fails after a number of bytes, which may be in the middle of an event.
type cutWriter struct {
	http.ResponseWriter
	remaining int
}

func (w *cutWriter) Write(data []byte) (int, error) {
	written, err := w.ResponseWriter.Write(data[:min(len(data), w.remaining)])
	w.remaining -= written
	if err == nil && written < len(data) {
		_ = http.NewResponseController(w.ResponseWriter).Flush()
		err = io.ErrShortWrite
	}
	return written, err
}

func (w *cutWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
