package admin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Prefix is where the REST API is served.
const Prefix = "/api/v1"

// Verbatim encodes and decodes the API's values, leaving a server's JSON in them as it is.
var Verbatim = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// requestError replaces huma's errors, which quote the values they refuse. Those may be secrets.
func requestError(status int, message string, causes ...error) huma.StatusError {
	for _, cause := range causes {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			message += "; " + detail.Location + ": " + detail.Message
		}
	}
	return &Error{Status: status, Detail: message}
}

// decodeBody names only the place of a fault in a body, since the value there may be a secret.
func decodeBody(data []byte, into any) error {
	err := json.Unmarshal(data, into, json.RejectUnknownMembers(true))
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		return errors.New("unknown field or wrong type at " + string(meaning.JSONPointer))
	}
	return err
}

// register adds the operation to the REST API and to its description.
func (h handler[In, Out]) register(api huma.API, runner *Runner) {
	if download, streams := any(h).(handler[In, Download]); streams {
		registerDownload(api, runner, download)
		return
	}
	type response struct{ Body Out }
	huma.Register(api, h.describe(), func(ctx context.Context, in *In) (*response, error) {
		out, err := h.perform(ctx, runner, in)
		if err != nil {
			return nil, AsError(err)
		}
		return &response{out}, nil
	})
	if _, streams := any(new(In)).(uploader); streams {
		// The body is described only now, or huma would read it itself.
		item := api.OpenAPI().Paths[h.Path]
		cmp.Or(item.Put, item.Post).RequestBody = &huma.RequestBody{Required: true, Content: octets}
	}
}

// registerDownload is register for an operation whose output is streamed.
func registerDownload[In any](api huma.API, runner *Runner, h handler[In, Download]) {
	described := h.describe()
	described.Responses = map[string]*huma.Response{"200": {Description: "The content.", Content: octets}}
	huma.Register(api, described, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		download, err := h.perform(ctx, runner, in)
		if err != nil {
			return nil, AsError(err)
		}
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			download.ServeHTTP(w, r)
		}}, nil
	})
}

// describe returns the route as huma takes it.
func (r Route) describe() huma.Operation {
	described := huma.Operation{
		OperationID:     r.ID,
		Summary:         r.Summary,
		Description:     "For " + string(r.Access) + ".",
		Method:          r.Method,
		Path:            r.Path,
		BodyReadTimeout: -1,
		MaxBodyBytes:    8 << 20,
	}
	if r.Scope != workspace.NoScope {
		described.Description += " A token with the scope " + string(r.Scope) + " is enough."
	}
	if r.Has(RawArguments) {
		described.MaxBodyBytes = wire.MaxSize
		// Validation would decode the arguments, which are the tool's business.
		described.SkipValidateBody = true
	}
	return described
}

// REST returns the REST API. The caller checks the token.
func (r *Runner) REST() *http.ServeMux {
	huma.NewError = requestError
	mux := http.NewServeMux()
	api := humago.NewWithPrefix(mux, Prefix, restConfig())
	for _, h := range r.handlers {
		h.register(api, r)
	}
	// The router's mark for a name with slashes in it means nothing to OpenAPI.
	for path, item := range api.OpenAPI().Paths {
		if plain := strings.Replace(path, "...}", "}", 1); plain != path {
			api.OpenAPI().Paths[plain] = item
			delete(api.OpenAPI().Paths, path)
		}
	}
	mux.HandleFunc(Prefix+"/", func(w http.ResponseWriter, _ *http.Request) {
		Refuse(w, http.StatusNotFound, "no such operation; "+Prefix+"/openapi.json describes them")
	})
	return mux
}

// IsOperation reports whether a pattern of the mux that REST returns is that of an operation.
func (r *Runner) IsOperation(pattern string) bool {
	return slices.ContainsFunc(r.handlers, func(h Handler) bool { return h.route().Method+" "+Prefix+h.route().Path == pattern })
}

func restConfig() huma.Config {
	config := huma.DefaultConfig("Patchbay", wire.Version())
	config.Info.Description = "Administration of a Patchbay gateway."
	config.Servers = []*huma.Server{{URL: Prefix}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	// Only the description itself is served, and replies link to no schema.
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[anyObject]())
	format := huma.Format{Marshal: func(w io.Writer, v any) error { return json.MarshalWrite(w, v, Verbatim) }, Unmarshal: decodeBody}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	return config
}

// anyObject describes JSON that is passed through undecoded.
type anyObject map[string]any

// Refuse answers a request with an error in the form of the API.
func Refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, Error{Status: status, Detail: detail}, Verbatim)
}
