//go:build services && unix

package mailtest

import (
	"bytes"
	"embed"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
)

//go:embed dovecot.conf exim.conf
var configurations embed.FS

// RealHost is Dovecot and Exim, from Debian's dovecot-imapd and exim4-daemon-light.
type RealHost struct {
	Host
	Options
	// Dir holds their configuration, and a maildir for each account below mail.
	Dir string

	// With Secure they offer STARTTLS, and TLS from the start on two more ports.
	// Their Certificate is self-signed, for 127.0.0.1.
	Secure                             bool
	ImplicitIMAPPort, ImplicitSMTPPort int
	Certificate                        string

	// These are for the configuration's templates.
	User, Group, Password string
	MaxSize               int

	uid, gid int
}

// StartReal runs the servers without TLS, so that a [Relay] can follow what is said.
func StartReal(t testing.TB, options Options) *RealHost {
	h := &RealHost{Options: options}
	h.start(t)
	return h
}

// StartSecure runs the servers with TLS.
func StartSecure(t testing.TB) *RealHost {
	h := &RealHost{Secure: true}
	h.start(t)
	return h
}

func (h *RealHost) start(t testing.TB) {
	h.t = t
	h.Password = Password
	h.MaxSize = MaxSize
	h.Accepted = h.countAccepted
	h.chooseUser()
	h.makeFolder()
	var reserved []net.Listener
	for _, port := range []*int{&h.IMAPPort, &h.SMTPPort, &h.ImplicitIMAPPort, &h.ImplicitSMTPPort} {
		var listener net.Listener
		listener, *port = listen(t)
		reserved = append(reserved, listener)
	}
	templates := template.Must(template.ParseFS(configurations, "*.conf"))
	for _, each := range templates.Templates() {
		var text bytes.Buffer
		require.NoError(t, each.Execute(&text, h))
		h.write(each.Name(), text.Bytes())
	}
	h.HandOver()
	for _, listener := range reserved {
		listener.Close()
	}
	h.run(h.IMAPPort, "/usr/sbin/dovecot", "-F", "-c", filepath.Join(h.Dir, "dovecot.conf"))
	h.run(h.SMTPPort, "/usr/sbin/exim4", "-bdf", "-C", filepath.Join(h.Dir, "exim.conf"))
}

// chooseUser picks the test's own user, or nobody in place of root.
func (h *RealHost) chooseUser() {
	owner, err := user.Current()
	if os.Geteuid() == 0 {
		owner, err = user.Lookup("nobody")
	}
	require.NoError(h.t, err)
	group, err := user.LookupGroupId(owner.Gid)
	require.NoError(h.t, err)
	h.User = owner.Username
	h.Group = group.Name
	h.uid, _ = strconv.Atoi(owner.Uid)
	h.gid, _ = strconv.Atoi(owner.Gid)
}

// makeFolder does not use the test's own, whose path is too long for a socket and closed to other users.
func (h *RealHost) makeFolder() {
	dir, err := os.MkdirTemp("", "mail")
	require.NoError(h.t, err)
	h.Dir = dir
	h.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, address := range accounts {
		for _, sub := range []string{"cur", "new", "tmp"} {
			require.NoError(h.t, os.MkdirAll(filepath.Join(dir, "mail", address, sub), 0o700))
		}
	}
	if h.Secure {
		certificate, key := selfSigned(h.t)
		h.Certificate = string(certificate)
		h.write("cert.pem", certificate)
		h.write("key.pem", key)
	}
}

func (h *RealHost) write(name string, content []byte) {
	require.NoError(h.t, os.WriteFile(filepath.Join(h.Dir, name), content, 0o600))
}

// HandOver gives the files in Dir to the servers' user.
func (h *RealHost) HandOver() {
	require.NoError(h.t, filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, h.uid, h.gid)
	}))
}

// run starts a server, and waits until it listens.
func (h *RealHost) run(port int, program string, arguments ...string) {
	log, err := os.Create(filepath.Join(h.Dir, filepath.Base(program)+".log"))
	require.NoError(h.t, err)
	defer log.Close()
	server := exec.Command(program, arguments...)
	server.Dir = h.Dir
	server.Env = []string{"PATH=/usr/bin:/usr/sbin"}
	server.Stdout = log
	server.Stderr = log
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		server.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(h.uid), Gid: uint32(h.gid)}
	}
	require.NoError(h.t, server.Start(), "install dovecot-imapd and exim4-daemon-light")
	h.t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		if output, _ := os.ReadFile(log.Name()); h.t.Failed() {
			h.t.Logf("%s:\n%s", program, output)
		}
	})
	until(h.t, program, func() bool {
		conn, err := net.Dial("tcp", loopback(port))
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

// countAccepted reads Exim's log, in which it notes a mail before it confirms it.
func (h *RealHost) countAccepted() int {
	log, err := os.ReadFile(filepath.Join(h.Dir, "exim-main.log"))
	require.NoError(h.t, err)
	return bytes.Count(log, []byte(" <= "))
}
