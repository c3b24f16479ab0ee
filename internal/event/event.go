// Package event holds what a run reports, as plain data: events, failures, summaries, plans and statuses.
//
// These types are the JSON output, and the root package exports them. A field or method that is added here
// is therefore promised for good.
package event

import "fmt"

// Type tells events apart.
type Type string

// The types of event.
const (
	TypeInfo    Type = "info"
	TypeWarning Type = "warning"
	TypeDebug   Type = "debug"
	TypeStart   Type = "start"   // an addon sets out to write or remove Total objects
	TypeObject  Type = "object"  // an object has its Result
	TypeWaiting Type = "waiting" // a wait has grown long, or its cause has changed
	TypeWaited  Type = "waited"  // a wait that was reported is over
	TypeRetry   Type = "retry"   // an attempt failed, and the addon will run again
	TypeAddon   Type = "addon"   // an addon has ended, in State

	TypeClusterStart Type = "cluster-start" // a cluster of a fleet has its turn
	TypeCluster      Type = "cluster"       // it has ended, in the State that its ClusterState spells
)

// Event is one step of a run.
type Event struct {
	Type    Type    `json:"type"`
	Cluster string  `json:"cluster,omitempty"` // of a fleet
	Addon   string  `json:"addon,omitempty"`
	Object  *Object `json:"object,omitempty"`
	Result  Result  `json:"result,omitempty"`
	State   State   `json:"state,omitempty"`
	Total   int     `json:"total,omitempty"`
	Wait    string  `json:"wait,omitempty"` // completes "waiting for ..."
	Message string  `json:"message,omitempty"`
	Cause
	Failures []Failure `json:"failures,omitempty"`
	// Outcome is set where an addon has been installed, or has failed to be. In JSON only the summary has it.
	Outcome *Outcome `json:"-"`
}

// Object identifies a Kubernetes object. It has no API version, as all versions show the same object.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Result is what a run did to an object.
type Result string

// The results.
const (
	Created    Result = "created"
	Configured Result = "configured"
	Unchanged  Result = "unchanged"
	Deleted    Result = "deleted"
	Kept       Result = "kept"    // it has left the config, but stays until a purge
	Skipped    Result = "skipped" // it is not this config's to write or delete
)

// Results lists the results in the order in which they are printed.
var Results = []Result{Created, Configured, Unchanged, Deleted, Kept, Skipped}

// Deletion is an object that a run asks permission to delete.
type Deletion struct {
	Addon  string
	Object Object
	// OnlyEdit says that the object stays: the addon's edit of it is withdrawn, and its earlier values come back.
	OnlyEdit bool
	Cluster  string // of a fleet
}

// Sink receives a run's events. It is called from many goroutines.
type Sink func(Event)

// Infof emits a remark. addon is empty, and object nil, where the remark is about none.
func (s Sink) Infof(addon string, object *Object, format string, args ...any) {
	s(Event{Type: TypeInfo, Addon: addon, Object: object, Message: fmt.Sprintf(format, args...)})
}

// Warnf emits a warning. addon is empty, and object nil, where the warning is about none.
func (s Sink) Warnf(addon string, object *Object, format string, args ...any) {
	s(Event{Type: TypeWarning, Addon: addon, Object: object, Message: fmt.Sprintf(format, args...)})
}

// Messages returns a function that emits each text as an event of the type, for code that knows nothing of events.
func (s Sink) Messages(kind Type) func(string) {
	return func(text string) { s(Event{Type: kind, Message: text}) }
}
