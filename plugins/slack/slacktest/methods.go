package slacktest

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

func people() []object {
	person := func(id, handle, name string) object {
		return object{"id": id, "name": handle, "real_name": name, "profile": object{"email": handle + "@example.com"}}
	}
	return []object{person(Self, "patchbay", "Patchbay"), person("U0000SAM1", "sam", "Sam Lee"), person(Ada, "ada", "Ada Lovelace"), person("U0000SAM2", "slee", "Sam Lee")}
}

func (ch *Channel) wire() object {
	return object{"id": ch.ID, "name": ch.Name, "user": ch.With, "topic": object{"value": ch.Topic}, "num_members": len(ch.Members),
		"is_member": slices.Contains(ch.Members, Self), "is_private": ch.Private, "is_archived": ch.Archived}
}

func (ch *Channel) kind() string {
	switch {
	case strings.Contains(ch.With, ","):
		return "mpim"
	case ch.With != "":
		return "im"
	case ch.Private:
		return "private_channel"
	}
	return "public_channel"
}

// call answers the methods that name no channel, and passes on the rest.
func (w *Workspace) call(method string, form url.Values) object {
	switch method {
	case "auth.test":
		return object{"user_id": Self, "team": "Example"}
	case "users.list":
		reply := page("members", people(), form)
		reply["cache_ts"] = 0
		return reply
	case "users.info", "users.lookupByEmail":
		for _, user := range people() {
			if user["id"] == form.Get("user") || user["profile"].(object)["email"] == form.Get("email") {
				return object{"user": user}
			}
		}
		return failure(map[string]string{"users.info": "user_not_found", "users.lookupByEmail": "users_not_found"}[method])
	case "canvases.create", "canvases.getContent", "canvases.edit", "canvases.sections.lookup":
		return w.canvas(method, form)
	case "conversations.list", "users.conversations":
		var listed []object
		for _, ch := range w.channels {
			if method == "users.conversations" && !slices.Contains(ch.Members, Self) {
				continue
			}
			if strings.Contains(form.Get("types"), ch.kind()) && (!ch.Archived || form.Get("exclude_archived") != "true") {
				shown := ch.wire()
				if method == "users.conversations" {
					delete(shown, "is_member")
					delete(shown, "num_members")
				}
				listed = append(listed, shown)
			}
		}
		return page("channels", listed, form)
	case "conversations.create", "conversations.open":
		return w.create(form)
	case "search.messages":
		return w.search(form)
	case "files.info":
		id := form.Get("file")
		if file := w.files[id]; file != nil {
			return object{"file": object{"id": id, "name": file.Name, "size": len(file.Content),
				"mimetype": http.DetectContentType(file.Content), "url_private_download": w.URL + "/files/" + id}}
		}
		return failure("file_not_found")
	case "files.getUploadURLExternal":
		id := w.newID("F")
		length, _ := strconv.Atoi(form.Get("length"))
		w.files[id] = &File{Name: form.Get("filename"), length: length}
		return object{"file_id": id, "upload_url": w.URL + "/files/" + id}
	}
	if ch := w.channel(form.Get("channel") + form.Get("channel_id")); ch != nil {
		return w.inChannel(ch, method, form)
	}
	return failure("channel_not_found")
}

func (w *Workspace) create(form url.Values) object {
	ch := &Channel{Name: form.Get("name"), With: form.Get("users"), Private: form.Get("is_private") == "true", Members: []string{Self}}
	i := slices.IndexFunc(w.channels, func(other *Channel) bool { return other.Name == ch.Name && other.With == ch.With })
	switch {
	case i >= 0 && ch.With != "":
		return object{"channel": w.channels[i].wire()}
	case i >= 0:
		return failure("name_taken")
	case ch.Name != strings.ToLower(ch.Name) || strings.ContainsAny(ch.Name, " #."):
		return failure("invalid_name_specials")
	case ch.With != "":
		ch.ID = w.newID("D")
	default:
		ch.ID = w.newID("C")
	}
	w.channels = append(w.channels, ch)
	return object{"channel": ch.wire()}
}

func (w *Workspace) inChannel(ch *Channel, method string, form url.Values) object {
	joined := slices.Contains(ch.Members, Self)
	switch {
	case method == "conversations.info":
	case method == "conversations.members":
		return page("members", ch.Members, form)
	case ch.Archived && method != "conversations.history" && method != "conversations.replies":
		return failure("is_archived")
	case method == "conversations.join":
		if !joined {
			ch.Members = append(ch.Members, Self)
		}
	case !joined:
		return failure("not_in_channel")
	case method == "conversations.setTopic":
		ch.Topic = form.Get("topic")
	case method == "conversations.invite":
		users := strings.Split(form.Get("users"), ",")
		if i := slices.IndexFunc(users, func(id string) bool { return slices.Contains(ch.Members, id) }); i >= 0 {
			return object{"error": "already_in_channel", "errors": []object{{"user": users[i], "ok": false, "error": "already_in_channel"}}}
		}
		ch.Members = append(ch.Members, users...)
	case method == "conversations.archive":
		ch.Archived = true
		return object{}
	case method == "files.completeUploadExternal":
		return w.share(ch, form)
	default:
		return w.onMessages(ch, method, form)
	}
	return object{"channel": ch.wire()}
}

func (w *Workspace) share(ch *Channel, form url.Values) object {
	var files []object
	if json.Unmarshal([]byte(form.Get("files")), &files) != nil || len(files) != 1 {
		return failure("invalid_arguments")
	}
	id, _ := files[0]["id"].(string)
	if file := w.files[id]; file == nil || len(file.Content) != file.length {
		return failure("file_not_found")
	}
	w.post(ch, Message{Thread: form.Get("thread_ts"), Text: form.Get("initial_comment"), Files: []string{id}})
	return object{"files": files}
}
