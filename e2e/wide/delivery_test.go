package wide

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
)

// deliverTheLog adds a destination for the whole audit log, and removes it at the checkpoint that follows its last record.
func deliverTheLog(s *site, _ string) func() {
	caughtUp := make(chan struct{}, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(`"operation":"checkpoint"`)) {
			caughtUp <- struct{}{}
		}
	}))
	s.b.Cleanup(collector.Close)
	add := s.rest("POST", inOrg+"/audit-destinations", `{"name":"siem","type":"webhook","backfill":true,"url":"`+collector.URL+`"}`, "siem")
	remove := s.rest("DELETE", inOrg+"/audit-destinations/siem", "", "true")
	return func() {
		add()
		<-caughtUp
		remove()
	}
}
