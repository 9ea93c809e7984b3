// Builds lists and drops them, so that the collector has work.
package main

type node struct {
	next *node
	pad  [6]*node
}

var kept [1 << 16]*node

//go:noinline
func grow(slot int) {
	kept[slot] = &node{next: kept[slot]}
}

func main() {
	for i := 0; i < 1<<20; i++ {
		grow(i % len(kept))
	}
}
