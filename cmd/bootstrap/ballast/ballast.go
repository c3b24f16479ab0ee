// Package ballast enlarges the heap at start, so that a short run does not spend its time on garbage collections
// that free nothing. The package imports nothing, so it is initialised before the libraries whose set-up would trigger them.
package ballast

// Weight counts towards the heap's size. It is never read or written, so it takes no physical memory.
var Weight = make([]byte, 24<<20)
