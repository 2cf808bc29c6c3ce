package program

import (
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A processTree is a program and all its descendants, in a job object. Windows kills the job when its
// handle closes, including on our exit.
type processTree struct {
	cmd  *exec.Cmd
	kill func() // ends the tree without waiting; any goroutine may call it, at any time
}

// os/exec drops the handle of the first thread, so the process is resumed as a whole.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// startProcessTree runs cmd in a job of its own.
func startProcessTree(cmd *exec.Cmd) (*processTree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &processTree{cmd, sync.OnceFunc(func() { windows.CloseHandle(job) })}
	// Suspended, it can start no child outside the job. In its own group, it gets no Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		t.kill()
		return nil, err
	}
	cmd.Process.WithHandle(func(process uintptr) { err = assignToJob(job, windows.Handle(process)) })
	if err != nil {
		cmd.Process.Kill()
		t.waitForExit()
		return nil, err
	}
	return t, nil
}

// assignToJob adds a suspended process to the job, and resumes it.
func assignToJob(job, process windows.Handle) error {
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pin runtime.Pinner // the call takes the address as an integer
	pin.Pin(limits)
	defer pin.Unpin()
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits))); err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// waitForExit returns the program's exit status, and kills its descendants.
func (t *processTree) waitForExit() string {
	defer t.kill()
	t.cmd.Wait()
	return t.cmd.ProcessState.String()
}
