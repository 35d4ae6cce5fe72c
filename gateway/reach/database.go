package reach

import (
	"os"
	"path/filepath"
)

// Database returns what a connector needs to use the SQLite file at a real path. That is its folder, since
// the journal and the log come and go. In a crowded folder it is only the file, and those that exist now.
func Database(file string, private []string) (paths []string) {
	home, _ := os.UserHomeDir()
	if folder := filepath.Dir(file); !newPlaces(home, private).isCrowded(folder) {
		return []string{folder}
	}
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		if info, err := os.Lstat(file + suffix); err == nil && info.Mode().IsRegular() {
			paths = append(paths, file+suffix)
		}
	}
	return paths
}
