//go:build !linux

package child

import "os"

func widen(*os.File) {}

// HasOutput cannot tell here, and says yes so that nobody waits on it.
func HasOutput(*os.File) bool { return true }
