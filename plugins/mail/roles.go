package mail

import (
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
)

// role is what a folder is for, whatever it is called. Most are RFC 6154's special uses.
type role string

const (
	roleInbox   role = "inbox"
	roleSent    role = "sent"
	roleArchive role = "archive"
	roleDrafts  role = "drafts"
	roleJunk    role = "junk"
	roleTrash   role = "trash"
	// These three show mail that is in other folders too.
	roleAll       role = "all"
	roleFlagged   role = "flagged"
	roleImportant role = "important"
)

// roles is in the order in which folders are listed and searched.
var roles = [...]role{roleInbox, roleSent, roleArchive, roleDrafts, roleAll, roleFlagged, roleImportant, roleJunk, roleTrash, ""}

func (r role) rank() int { return slices.Index(roles[:], r) }

// withFallback lets a provider without an archive, such as Gmail, archive to the folder of all mail.
func (r role) withFallback() []role {
	if r == roleArchive {
		return []role{r, roleAll}
	}
	return []role{r}
}

// names returns what mail programs call a role's folder, the most usual first.
func (r role) names() []string {
	switch r {
	case roleSent:
		return []string{"Sent", "Sent Items", "Sent Messages", "Sent Mail", "Gesendet", "Gesendete Elemente", "Gesendete Objekte",
			"Envoyés", "Éléments envoyés", "Enviados", "Elementos enviados", "Posta inviata", "Verzonden items", "Отправленные", "已发送", "送信済み"}
	case roleDrafts:
		return []string{"Drafts", "Draft", "Entwürfe", "Brouillons", "Borradores", "Rascunhos", "Bozze", "Concepten", "Черновики", "草稿箱", "下書き"}
	case roleTrash:
		return []string{"Trash", "Deleted Items", "Deleted Messages", "Papierkorb", "Gelöschte Elemente", "Corbeille", "Papelera", "Lixeira",
			"Cestino", "Prullenbak", "Корзина", "Удаленные", "已删除", "ゴミ箱"}
	case roleJunk:
		return []string{"Junk", "Spam", "Junk Email", "Junk E-mail", "Bulk Mail", "Courrier indésirable", "Спам", "垃圾邮件", "迷惑メール"}
	case roleArchive:
		return []string{"Archive", "Archives", "Archiv", "Archivo", "Archivio", "Archief", "Архив"}
	default:
		return nil
	}
}

// usualName is the name of a new folder for the role. It is empty if none should be created.
func (r role) usualName() string {
	if names := r.names(); names != nil {
		return names[0]
	}
	return ""
}

func declaredRole(entry *imap.ListData) role {
	if entry.Mailbox == inbox {
		return roleInbox
	}
	for _, attribute := range entry.Attrs {
		if named := role(strings.ToLower(strings.TrimPrefix(string(attribute), `\`))); named.rank() >= 0 {
			return named
		}
	}
	return ""
}

// guessRoles goes by names for the roles that the server gave to no folder.
func guessRoles(folders []folder) {
	for _, wanted := range roles {
		if slices.ContainsFunc(folders, func(f folder) bool { return f.Role == wanted }) {
			continue
		}
		for _, name := range wanted.names() {
			if i := slices.IndexFunc(folders, func(f folder) bool { return f.Role == "" && strings.EqualFold(f.topName, name) }); i >= 0 {
				folders[i].Role = wanted
				break
			}
		}
	}
}

// everywhere returns the folders that a search covers unless it names one.
func everywhere(folders []folder) []folder {
	hasAll := slices.ContainsFunc(folders, func(f folder) bool { return f.Role == roleAll })
	return slices.DeleteFunc(slices.Clone(folders), func(f folder) bool {
		if hasAll {
			// On Gmail, only a move from the inbox takes a message out of it. So its ID there must be found too.
			return f.Role != roleInbox && f.Role != roleAll
		}
		return f.Role == roleJunk || f.Role == roleTrash || f.Role == roleFlagged || f.Role == roleImportant
	})
}
