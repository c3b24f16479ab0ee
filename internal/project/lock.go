package project

import (
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/lockfile"
)

func findLock(in config.Input) *lockfile.Lock {
	if in.Stdin == nil { // The path for standard input then names a file.
		return lockfile.Find(in.Files, in.Paths, "")
	}
	return lockfile.Find(in.Files, in.Paths, config.Stdin)
}

// pinsFor gives what the downloads of each addon have to go through, or nil if they are free.
func (p *Project) pinsFor(use Use) (func(addon string) download.Pins, error) {
	if use.Pins != nil {
		return use.Pins, nil
	}
	if warning := p.Lock.Warning(); warning != "" {
		use.Emit.Warnf("", nil, "%s", warning)
	}
	return p.Lock.Enforce(use.Emit.Messages(event.TypeWarning)), p.Lock.Err()
}
