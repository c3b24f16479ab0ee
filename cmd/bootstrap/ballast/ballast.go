// Package ballast spares a small run the collector's many cycles over a heap that only grows.
// It imports nothing, and so is initialised before the libraries whose set-up would start those cycles.
package ballast

// Weight is never touched, so it takes no memory.
var Weight = make([]byte, 24<<20)
