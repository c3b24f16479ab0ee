package event

import "time"

// History is the revisions that a config's addons have in the cluster.
type History struct {
	Addons []*AddonHistory `json:"addons"`
}

// AddonHistory is one addon's revisions, oldest first.
type AddonHistory struct {
	Addon     string     `json:"addon"`
	Revisions []Revision `json:"revisions"`
	Note      string     `json:"note,omitempty"` // why there are none, or why they can't be read
}

// Revision is one install, upgrade or rollback of an addon.
type Revision struct {
	Revision int       `json:"revision"`
	Time     time.Time `json:"time"`
	User     string    `json:"user,omitempty"`   // as the API server knew them
	Commit   string    `json:"commit,omitempty"` // of the git checkout that held cluster.yml
	Dirty    bool      `json:"dirty,omitempty"`  // that checkout had uncommitted changes
	Version  string    `json:"version,omitempty"`

	State  State          `json:"state"`
	Counts map[Result]int `json:"counts,omitempty"`
	// RollbackTo is the revision that a rollback went back to.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Problem says why there is no rolling back to it.
	Problem string `json:"problem,omitempty"`
}

// Inventory is the addons of all configs in a cluster.
type Inventory struct {
	Addons []InstalledAddon `json:"addons"`
}

// InstalledAddon is one addon of one config. Revision, State and Changed are those of its latest revision, if it has any.
type InstalledAddon struct {
	Name           string    `json:"name"` // of the config
	StateNamespace string    `json:"stateNamespace"`
	Addon          string    `json:"addon"`
	Version        string    `json:"version,omitempty"`
	Objects        int       `json:"objects"`
	Revision       int       `json:"revision,omitempty"`
	State          State     `json:"state,omitempty"`
	Changed        time.Time `json:"changed,omitzero"`
	Problem        string    `json:"problem,omitempty"` // why its record can't be read
}
