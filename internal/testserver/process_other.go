//go:build !linux

package testserver

import "syscall"

// dieWithParent needs Linux. Elsewhere children rely on Close.
func dieWithParent() *syscall.SysProcAttr { return nil }
