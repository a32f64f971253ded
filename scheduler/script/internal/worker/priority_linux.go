package worker

import (
	"os"
	"strconv"
	"syscall"
)

// standBack lets the server have the cores first, and makes this process the one
// that the kernel ends if memory runs out. A script runs as well where that is refused.
func standBack() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads { // each has a priority of its own
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, id, 10)
		}
	}
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
}
