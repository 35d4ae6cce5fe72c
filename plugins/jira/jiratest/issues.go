package jiratest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

const now = "2027-01-04T09:00:00.000+0000"

type issue struct {
	id, sprint         int
	key                string
	fields             object
	comments, worklogs []object
	remoteLinks        []object
	// unindexed hides a new issue from a Cloud search that does not reconcile it.
	unindexed bool
}

type issueHandler func(i *issue, r *http.Request, body object) (int, any)

// Seed adds issues as a team would have them.
func (s *Site) Seed(count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range count {
		s.add(object{
			"summary":   fmt.Sprint("Refund fails for partly captured payment ", len(s.issues)+1),
			"issuetype": issueTypes()[0], "assignee": s.user(0), "priority": constant("priority", "3", "Medium"),
		})
	}
}

func (s *Site) add(fields object) *issue {
	n := len(s.issues) + 1
	fields["status"] = status("1", "To Do")
	fields["updated"] = now
	s.issues = append(s.issues, &issue{id: 10000 + n, key: fmt.Sprint("PAY-", n), fields: fields})
	return s.issues[n-1]
}

// find skips deleted issues, which have no fields.
func (s *Site) find(key any) *issue {
	for _, i := range s.issues {
		if i.fields != nil && (i.key == key || i.id == apitest.Int(key)) {
			return i
		}
	}
	return nil
}

func missing() (int, any) {
	return refuse(http.StatusNotFound, "Issue does not exist or you do not have permission to see it.")
}

func (s *Site) onIssue(h issueHandler) handler {
	return func(r *http.Request, body object) (int, any) {
		if i := s.find(r.PathValue("key")); i != nil {
			return h(i, r, body)
		}
		return missing()
	}
}

func (i *issue) wire(wanted ...string) object {
	fields := maps.Clone(i.fields)
	maps.DeleteFunc(fields, func(id string, _ any) bool { return !slices.Contains(wanted, id) && !slices.Contains(wanted, "*all") })
	return object{
		"expand": "renderedFields,names,schema,operations,editmeta,changelog,versionedRepresentations",
		"id":     fmt.Sprint(i.id), "key": i.key, "self": fmt.Sprint(self, "issue/", i.id), "fields": fields,
	}
}

func (i *issue) push(id string, value any) {
	list, _ := i.fields[id].([]any)
	i.fields[id] = append(list, value)
}

func (s *Site) get(i *issue, r *http.Request, _ object) (int, any) {
	reply := i.wire(strings.Split(r.FormValue("fields"), ",")...)
	names := object{}
	schemas := object{}
	editable := object{}
	for _, f := range s.fields() {
		names[f.id] = f.name
		schemas[f.id] = f.schema()
		editable[f.id] = s.meta(f)
	}
	names["resolution"] = "Resolution"
	for name, part := range (object{"names": names, "schema": schemas, "editmeta": object{"fields": editable}}) {
		if strings.Contains(r.FormValue("expand"), name) {
			reply[name] = part
		}
	}
	return http.StatusOK, reply
}

// accept replaces the values in fields with what Jira would keep, or returns the ID of one that it would refuse.
func (s *Site) accept(on []field, fields object) (refused string) {
	for id, value := range fields {
		at := slices.IndexFunc(on, func(f field) bool { return f.id == id })
		if at < 0 {
			return id
		}
		fields[id] = s.kept(on[at], value)
		if fields[id] == nil && value != nil {
			return id
		}
	}
	return ""
}

// kept returns nil for a value of the wrong shape.
func (s *Site) kept(f field, value any) any {
	ref, _ := value.(object)
	_, isText := value.(string)
	_, isNumber := value.(float64)
	list, isList := value.([]any)
	switch kind, wantsList := strings.CutPrefix(f.kind, "[]"); {
	case f.id == sprintField:
		return s.sprintValue(apitest.Int(value))
	case wantsList && isList:
		f.kind = kind
		for n, item := range list {
			list[n] = s.kept(f, item)
			if list[n] == nil {
				return nil
			}
		}
		return list
	case wantsList:
	case f.id == "description" || strings.HasSuffix(f.custom, "textarea"):
		if s.isRichText(value) {
			return value
		}
	case kind == "user" && s.cloud:
		return matching(s.users(), ref, "accountId")
	case kind == "user":
		return matching(s.users(), ref, "name")
	case kind == "issuelink":
		if parent := s.find(ref["key"]); parent != nil {
			return parent.wire("summary", "status")
		}
	case f.choices != nil:
		return matching(f.choices, ref, "id", "key")
	case kind == "number" && isNumber, kind != "number" && isText:
		return value
	}
	return nil
}

func matching(all []object, ref object, keys ...string) any {
	for _, o := range all {
		if slices.ContainsFunc(keys, func(key string) bool { return ref[key] != nil && ref[key] == o[key] }) {
			if child, cascades := ref["child"].(object); cascades {
				o["child"] = matching(o["children"].([]object), child, "id")
			}
			return o
		}
	}
	return nil
}

func fieldsOf(body object) object {
	fields, _ := body["fields"].(object)
	return fields
}

const invalid = "The field is not on the screen, or its value is invalid."

func (s *Site) create(_ *http.Request, body object) (int, any) {
	fields := fieldsOf(body)
	if id := s.accept(s.fields(), fields); id != "" {
		return refuseField(id, invalid)
	}
	for _, id := range []string{"project", "issuetype", "summary"} {
		if fields[id] == nil {
			return refuseField(id, "It is required.")
		}
	}
	i := s.add(fields)
	i.unindexed = s.cloud
	if parent, ok := fields["parent"].(object); ok && fields["issuetype"].(object)["subtask"] == true {
		s.find(parent["key"]).push("subtasks", i.wire("summary"))
	}
	return http.StatusCreated, object{"id": fmt.Sprint(i.id), "key": i.key}
}

func (s *Site) edit(i *issue, _ *http.Request, body object) (int, any) {
	if id := s.accept(s.fields(), fieldsOf(body)); id != "" {
		return refuseField(id, invalid)
	}
	maps.Copy(i.fields, fieldsOf(body))
	updates, _ := body["update"].(object)
	for id, operations := range updates {
		for _, operation := range operations.([]any) {
			if set, _ := operation.(object)["set"].(object); set["none"] == true {
				delete(i.fields, id)
				continue
			}
			list, _ := i.fields[id].([]any)
			i.fields[id] = slices.DeleteFunc(list, func(item any) bool { return fmt.Sprint(item) == fmt.Sprint(operation.(object)["remove"]) })
			if added := operation.(object)["add"]; added != nil {
				i.push(id, added)
			}
		}
	}
	return http.StatusNoContent, nil
}

func (s *Site) remove(i *issue, r *http.Request, _ object) (int, any) {
	if i.fields["subtasks"] != nil && r.FormValue("deleteSubtasks") != "true" {
		return refuse(http.StatusBadRequest, "The issue has subtasks.")
	}
	i.fields = nil
	return http.StatusNoContent, nil
}

func (s *Site) transitions() []object {
	return []object{
		{"id": "21", "name": "Start work", "to": status("3", "In Progress")},
		{"id": "31", "name": "Finish", "to": status("5", "Done"), "fields": object{"resolution": s.meta(resolution())}},
	}
}

func (s *Site) listTransitions(_ *issue, r *http.Request, _ object) (int, any) {
	all := s.transitions()
	if r.FormValue("expand") != "transitions.fields" {
		delete(all[1], "fields")
	}
	return http.StatusOK, object{"transitions": all}
}

func (s *Site) transition(i *issue, _ *http.Request, body object) (int, any) {
	picked, ok := matching(s.transitions(), body["transition"].(object), "id").(object)
	if !ok {
		return refuse(http.StatusBadRequest, "The transition is not valid for this issue.")
	}
	if picked["fields"] != nil && (s.accept([]field{resolution()}, fieldsOf(body)) != "" || fieldsOf(body)["resolution"] == nil) {
		return refuseField("resolution", "Resolution is required.")
	}
	maps.Copy(i.fields, fieldsOf(body))
	i.fields["status"] = picked["to"]
	// Only a transition with a screen keeps a comment.
	if update, ok := body["update"].(object); ok && picked["fields"] != nil {
		s.addComment(i, nil, update["comment"].([]any)[0].(object)["add"].(object))
	}
	return http.StatusNoContent, nil
}

// link shows each issue the other under the name that it was posted with, as Jira does.
func (s *Site) link(_ *http.Request, body object) (int, any) {
	kind := matching(linkTypes(), body["type"].(object), "id")
	inward := s.find(body["inwardIssue"].(object)["key"])
	outward := s.find(body["outwardIssue"].(object)["key"])
	if kind == nil || inward == nil || outward == nil {
		return missing()
	}
	inward.push("issuelinks", object{"type": kind, "outwardIssue": outward.wire("status")})
	outward.push("issuelinks", object{"type": kind, "inwardIssue": inward.wire("status")})
	return http.StatusCreated, nil
}
