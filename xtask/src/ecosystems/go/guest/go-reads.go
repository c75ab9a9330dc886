//go:build linux

// An overlay puts this file in package os, to log what a test binary opens. Go's own test log
// starts too late for package initialisation and TestMain.
//
// It takes no lock and writes by a raw call, since either would hide races from the detector.

package os

import (
	"internal/testlog"
	"runtime"
	"syscall"
	"unsafe"
)

// All that the replaced file holds. An added file would make the vet of Go 1.22 fail.
const supportsCreateWithStickyBit = true

// The unit is the package's directory, where Go starts its binary.
type observeLog struct{ file, root, unit string }

func init() {
	file, _ := syscall.Getenv("OBSERVE_GO_READS")
	if file == "" {
		return
	}
	syscall.Unsetenv("OBSERVE_GO_READS")
	root, _ := syscall.Getenv("OBSERVE_ROOT")
	unit, _ := syscall.Getwd()
	log := &observeLog{file, root + "/", unit}
	// A path through a link would match nothing below.
	if real, _ := observeResolve(root); real == root {
		log.write("start", "")
		testlog.SetLogger(log)
	}
}

func (*observeLog) Getenv(string) {}
func (*observeLog) Stat(string)   {}
func (*observeLog) Chdir(string)  {}

func (log *observeLog) Open(name string) {
	// The others start a process, or open by a directory's descriptor.
	var callers [1]uintptr
	runtime.Callers(3, callers[:])
	caller, _ := runtime.CallersFrames(callers[:]).Next()
	if caller.Function != "os.OpenFile" && caller.Function != "os.openDir" && caller.Function != "os.Chdir" {
		log.write("doubt", "")
		return
	}
	real, err := observeResolve(name)
	var info syscall.Stat_t
	switch {
	case err == syscall.ENOENT || err == syscall.ENOTDIR:
	case err != nil:
		log.write("doubt", "")
	case syscall.Stat(real, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFREG && info.Nlink > 1:
		log.write("doubt", "")
	case len(real) > len(log.root) && real[:len(log.root)] == log.root:
		log.write("read", real)
	}
}

func observeResolve(name string) (string, error) {
	const pathOnly = 0x200000
	fd, err := syscall.Open(name, pathOnly|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer syscall.Close(fd)
	number := string(rune('0' + fd%10))
	for rest := fd / 10; rest > 0; rest /= 10 {
		number = string(rune('0'+rest%10)) + number
	}
	var path [4096]byte
	size, err := syscall.Readlink("/proc/self/fd/"+number, path[:])
	if err != nil {
		return "", syscall.EINVAL
	}
	return string(path[:size]), nil
}

// A log with a gap is removed, and nothing creates it again.
func (log *observeLog) write(kind, path string) {
	line := []byte(kind + "\t" + log.unit + "\t" + path + "\n")
	fd, err := syscall.Open(log.file, syscall.O_WRONLY|syscall.O_APPEND|syscall.O_CLOEXEC, 0)
	if err == nil {
		size, _, _ := syscall.RawSyscall(syscall.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(&line[0])), uintptr(len(line)))
		syscall.Close(fd)
		if int(size) == len(line) {
			return
		}
	}
	syscall.Unlink(log.file)
}
