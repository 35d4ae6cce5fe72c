package sdk

import (
	"reflect"
	"regexp"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
)

// describeSettings returns the settings of a connector and the field of each.
func describeSettings(connector reflect.Type) ([]*protocol.Setting, []field) {
	validName := regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	folders := map[string]protocol.Setting_Folder{"": protocol.Setting_NONE, "read": protocol.Setting_READ, "write": protocol.Setting_WRITE, "file": protocol.Setting_FILE, "database": protocol.Setting_DATABASE}
	fields := fieldsOf(connector)
	settings := make([]*protocol.Setting, len(fields))
	for i, f := range fields {
		kind, known := kindOf(f.Type)
		folder, validFolder := folders[f.Tag.Get("folder")]
		switch {
		case !validName.MatchString(f.name):
			panicDefinition("setting %s needs a json tag in lower_snake_case", f.Name)
		case !known:
			panicDefinition("setting %q must be a string, bool, int, float64 or []string", f.name)
		case !validFolder:
			panicDefinition(`the folder tag of setting %q must be "read", "write", "file" or "database"`, f.name)
		case f.doc == "":
			panicDefinition("setting %q needs a doc tag", f.name)
		}
		settings[i] = &protocol.Setting{
			Name: f.name, Kind: kind, Help: f.doc, Required: f.required, Default: f.fallback,
			Choices: f.choices, Secret: f.Tag.Get("secret") == "true", Folder: folder,
		}
	}
	return settings, fields
}

func kindOf(t reflect.Type) (kind protocol.Setting_Kind, known bool) {
	switch t.Kind() {
	case reflect.String:
		return protocol.Setting_STRING, true
	case reflect.Int, reflect.Int64:
		return protocol.Setting_INTEGER, true
	case reflect.Float64:
		return protocol.Setting_NUMBER, true
	case reflect.Bool:
		return protocol.Setting_BOOLEAN, true
	default:
		return protocol.Setting_LIST, t == reflect.TypeFor[[]string]()
	}
}

func readSettings(connector reflect.Value, settings []*protocol.Setting, fields []field, env func(string) string) error {
	for i, setting := range settings {
		value, err := setting.Parse(env(setting.Variable()))
		if err != nil {
			return err
		}
		if value != nil {
			connector.FieldByIndex(fields[i].Index).Set(reflect.ValueOf(value).Convert(fields[i].Type))
		}
	}
	return nil
}
