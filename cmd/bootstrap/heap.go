package main

// ballast is never touched, so it takes no memory. It makes the collector, which would
// start at 4 MB, spare a small run the many cycles of a heap that only grows as manifests are read.
var ballast []byte

func raiseHeapFloor() { ballast = make([]byte, 24<<20) }
