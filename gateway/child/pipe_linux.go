package child

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a large result cross in a few wake-ups instead of one for each 64 KiB.
func widen(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 256<<10) })
	}
}

// HasOutput lets any other thread run first, and reports whether a pipe can then be read without waiting.
func HasOutput(pipe *os.File) (ready bool) {
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			ready = n > 0
		})
	}
	return ready
}
