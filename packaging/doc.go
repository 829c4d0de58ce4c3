// Package packaging holds the files that ship beside the program, and the
// tests that keep them in step with it.
package packaging
