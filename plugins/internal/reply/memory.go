package reply

import (
	"runtime/debug"
	"sync"
	"time"
)

const releaseAfter = 500 * time.Millisecond

var release = sync.OnceValue(func() *time.Timer { return time.AfterFunc(releaseAfter, debug.FreeOSMemory) })

// ReleaseWhenIdle gives memory back once calls stop coming. An idle process would keep it for minutes.
func ReleaseWhenIdle() { release().Reset(releaseAfter) }
