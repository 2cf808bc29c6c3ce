package disk

import "golang.org/x/sys/windows"

// GetFreeBytes returns the bytes available to this user in a directory.
func GetFreeBytes(directory string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(directory)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}
