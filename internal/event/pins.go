package event

// Locked is the result of `bootstrap lock`.
type Locked struct {
	File    string      `json:"file"`
	Written bool        `json:"written"` // false if the file was up to date
	Pins    int         `json:"pins"`    // the number of its entries
	Changes []PinChange `json:"changes"`
}

// PinAction is what has happened to an entry of the lock file.
type PinAction string

// The actions on an entry.
const (
	PinAdded   PinAction = "added"
	PinUpdated PinAction = "updated"
	PinDropped PinAction = "dropped"
)

// PinChange is an entry of the lock file that has changed.
type PinChange struct {
	Addon    string    `json:"addon"`
	Action   PinAction `json:"action"`
	Source   string    `json:"source"`
	Previous string    `json:"previous,omitempty"` // a chart's earlier version
	Version  string    `json:"version,omitempty"`
	SHA256   []string  `json:"sha256,omitempty"`
}

// Outdated is the result of `bootstrap outdated`.
type Outdated struct {
	OK     bool            `json:"ok"` // no chart has a problem, and there are no errors
	Charts []ChartVersions `json:"charts"`
	Errors []Failure       `json:"errors,omitempty"` // the problems that are no one chart's
}

// ChartVersions has the versions of a chart or subchart that an addon downloads.
type ChartVersions struct {
	Addon         string   `json:"addon"`
	Chart         string   `json:"chart"`
	Repo          string   `json:"repo,omitempty"`
	Range         string   `json:"range,omitempty"`
	InUse         string   `json:"inUse,omitempty"`
	NewestInRange string   `json:"newestInRange,omitempty"`
	Newest        string   `json:"newest,omitempty"`
	Problem       string   `json:"problem,omitempty"`
	Clusters      []string `json:"clusters,omitempty"` // those of a fleet that have this row
}
