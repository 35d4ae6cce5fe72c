package jiratest

import (
	"net/http"
	"slices"
)

func listRemoteLinks(i *issue, _ *http.Request, _ object) (int, any) {
	return http.StatusOK, append([]object{}, i.remoteLinks...)
}

// addRemoteLink replaces the link that has the same global id.
func addRemoteLink(i *issue, _ *http.Request, body object) (int, any) {
	at := slices.IndexFunc(i.remoteLinks, func(link object) bool { return body["globalId"] != nil && link["globalId"] == body["globalId"] })
	if at >= 0 {
		i.remoteLinks[at] = body
		return http.StatusOK, object{"id": 10000 + at}
	}
	i.remoteLinks = append(i.remoteLinks, body)
	return http.StatusCreated, object{"id": 10000 + len(i.remoteLinks) - 1}
}
