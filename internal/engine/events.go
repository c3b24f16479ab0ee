package engine

import (
	"errors"
	"slices"
	"time"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// EventType tells events apart.
type EventType string

// The types of event.
const (
	EventInfo    EventType = "info"
	EventWarning EventType = "warning"
	EventDebug   EventType = "debug"
	EventStart   EventType = "start"   // an addon sets out to write or remove a number of objects
	EventObject  EventType = "object"  // an object has its result
	EventWaiting EventType = "waiting" // a wait has grown long, or its cause has changed
	EventWaited  EventType = "waited"  // a wait that was told of is over
	EventRetry   EventType = "retry"   // an attempt failed, and the addon will run again
	EventAddon   EventType = "addon"   // an addon has ended
)

// Event is one step of a run.
type Event struct {
	Type    EventType    `json:"type"`
	Addon   string       `json:"addon,omitempty"`
	Object  *manifest.ID `json:"object,omitempty"`
	Result  apply.Result `json:"result,omitempty"`
	State   State        `json:"state,omitempty"`
	Total   int          `json:"total,omitempty"`
	Wait    string       `json:"wait,omitempty"` // completes "waiting for ..."
	Message string       `json:"message,omitempty"`
	health.Cause
	Failures []Failure `json:"failures,omitempty"`
}

// State is how an addon ended.
type State string

// The states.
const (
	Ready       State = "ready"
	Applied     State = "applied" // written, with no wait for readiness
	Failed      State = "failed"
	Blocked     State = "blocked" // by another addon's failure
	Interrupted State = "interrupted"
	Removed     State = "removed"
	Left        State = "left" // not in the config, and not removed
)

// Outcome is how one addon ended.
type Outcome struct {
	Addon    string               `json:"addon"`
	Version  string               `json:"version,omitempty"`
	State    State                `json:"state"`
	Seconds  float64              `json:"seconds"`
	Timings  Timings              `json:"timings,omitzero"`
	Counts   map[apply.Result]int `json:"counts"`
	Failures []Failure            `json:"failures,omitempty"`
	Message  string               `json:"message,omitempty"`
}

// Timings say where an installed addon's seconds went. The three phases follow each other.
type Timings struct {
	Needs     float64 `json:"needs"`
	Writing   float64 `json:"writing"` // its objects' gates included
	Readiness float64 `json:"readiness"`

	LongestWait        string  `json:"longestWait,omitempty"`
	LongestWaitSeconds float64 `json:"longestWaitSeconds,omitempty"`
}

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

// Succeeded reports whether the addon did all that was asked of it.
func (o *Outcome) Succeeded() bool {
	return !slices.Contains([]State{Failed, Blocked, Interrupted}, o.State)
}

// Summary is how a run ended.
type Summary struct {
	Addons []*Outcome `json:"addons"`
}

// Succeeded reports whether every addon did.
func (s *Summary) Succeeded() bool {
	return !slices.ContainsFunc(s.Addons, func(o *Outcome) bool { return !o.Succeeded() })
}

// outcome finds an addon's outcome, or adds one in the given state.
func (s *Summary) outcome(addon string, state State) *Outcome {
	for _, o := range s.Addons {
		if o.Addon == addon {
			return o
		}
	}
	o := &Outcome{Addon: addon, State: state, Counts: map[apply.Result]int{}}
	s.Addons = append(s.Addons, o)
	return o
}

// Failure says what failed, where in the user's files, and what to try.
type Failure struct {
	Position *manifest.Position `json:"position,omitempty"`
	Object   *manifest.ID       `json:"object,omitempty"`
	Field    string             `json:"field,omitempty"`
	Message  string             `json:"message"`
	health.Cause
}

func (f *Failure) Error() string {
	if f.Reason == "" {
		return f.Message
	}
	return f.Message + ": " + f.Reason
}

// AsFailure words any error as a Failure.
func AsFailure(err error) Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return *failure
	}
	return Failure{Message: kube.Describe(err), Field: kube.Field(err), Cause: health.Cause{Advice: kube.Advice(err)}}
}

// about places a failure at a node, which may be nil.
func (f Failure) about(n *graph.Node) Failure {
	if n != nil && f.Object == nil {
		f.Object, f.Position = &n.ID, new(n.Locate(f.Field))
	}
	return f
}

// isPermanent also knows the engine's own Failure, which is always final.
func isPermanent(err error) bool {
	_, failed := errors.AsType[*Failure](err)
	return failed || kube.IsPermanent(err)
}
