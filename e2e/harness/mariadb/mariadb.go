// Package mariadb gives tests a real MariaDB from Debian's mariadb-server-core, or the MySQL that PATCHBAY_TEST_MYSQLD names.
package mariadb

import (
	"database/sql"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // This is the driver of Root.
	"github.com/stretchr/testify/require"
)

// Server runs until its test ends.
type Server struct {
	// Address is its host and port.
	Address string
	// Root is signed in as root, who has no password. It takes several statements at once.
	Root *sql.DB
}

// Start returns once the server takes connections. options are added to its command line.
func Start(t testing.TB, options ...string) *Server {
	dir := t.TempDir()
	me, err := user.Current()
	require.NoError(t, err)
	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-flush-log-at-trx-commit=0"}
	program := "/usr/sbin/mariadbd"
	install := exec.Command("mariadb-install-db", append(common, "--auth-root-authentication-method=normal", "--skip-test-db", "--innodb-log-file-size=8M")...)
	if mysqld := os.Getenv("PATCHBAY_TEST_MYSQLD"); mysqld != "" {
		program = mysqld
		install = exec.Command(mysqld, append(common, "--initialize-insecure")...)
		options = append(options, "--mysqlx=OFF", "--skip-log-bin")
	} else {
		options = append(options, "--innodb-log-file-size=8M")
	}
	output, err := install.CombinedOutput()
	require.NoError(t, err, "this test needs Debian's mariadb-server-core: %s", output)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	server := exec.Command(program, append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket=", "--secure-file-priv=", "--local-infile=ON")...)
	server.Args = append(server.Args, options...)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})

	s := &Server{Address: free.Addr().String()}
	s.Root, err = sql.Open("mysql", "root@tcp("+s.Address+")/?multiStatements=true")
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Root.Close() })
	require.Eventually(t, func() bool { return s.Root.Ping() == nil }, time.Minute, 20*time.Millisecond, "%s did not start", program)
	return s
}
