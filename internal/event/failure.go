package event

import "fmt"

// Failure says what failed, where in the user's files, and what to try. As an error it is never retried.
type Failure struct {
	Position *Position `json:"position,omitempty"`
	Object   *Object   `json:"object,omitempty"`
	Field    string    `json:"field,omitempty"`
	Message  string    `json:"message"`
	Cause
	// Clusters names those of a fleet that have the failure, in an error of the fleet as a whole.
	Clusters []string `json:"clusters,omitempty"`
}

func (f *Failure) Error() string {
	if f.Reason == "" {
		return f.Message
	}
	return f.Message + ": " + f.Reason
}

// Cause is why something is not ready, or has failed.
type Cause struct {
	Reason string   `json:"reason,omitempty"`
	Log    []string `json:"log,omitempty"` // the last lines of a crashed container
	Advice string   `json:"advice,omitempty"`
}

// Position is a place in a user's file. Line is 0 when only the file is known.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}
