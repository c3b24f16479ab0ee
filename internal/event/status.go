package event

// Health is an addon's condition as a whole.
type Health string

// The values of Health.
const (
	Healthy      Health = "healthy"
	Unhealthy    Health = "unhealthy"
	NotInstalled Health = "not installed"
	NotInConfig  Health = "not in config"
)

// Status is the state of a config's addons in the cluster.
type Status struct {
	Addons []*AddonStatus `json:"addons"`
}

// AddonStatus is the state of one addon in the cluster.
type AddonStatus struct {
	Addon    string    `json:"addon"`
	Version  string    `json:"version,omitempty"` // as installed
	Health   Health    `json:"health"`
	Objects  int       `json:"objects"`
	Problems []Failure `json:"problems,omitempty"`
	Drift    []Change  `json:"drift,omitempty"`
	Pending  int       `json:"pending"`        // objects that `up` would touch because the config has changed
	Kept     []Object  `json:"kept,omitempty"` // objects that have left the config, but stay until a purge
	Notes    []Note    `json:"notes,omitempty"`
}
