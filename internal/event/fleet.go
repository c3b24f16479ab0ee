package event

// ClusterState is how a command ended on one cluster of a fleet.
type ClusterState string

// The states of a cluster.
const (
	ClusterSucceeded   ClusterState = "succeeded"
	ClusterFailed      ClusterState = "failed"
	ClusterInterrupted ClusterState = "interrupted"
	ClusterSkipped     ClusterState = "skipped" // it was not started, as an earlier wave failed or the run was interrupted
)

// ClusterResult is what a command gave on one cluster of a fleet.
type ClusterResult[R any] struct {
	Cluster string       `json:"cluster"`
	Wave    int          `json:"wave"`
	State   ClusterState `json:"state"`
	Seconds float64      `json:"seconds"`
	// Result is nil if the command gave none. Errors then says why, unless the cluster was skipped.
	Result *R        `json:"result,omitempty"`
	Errors []Failure `json:"errors,omitempty"`
}
