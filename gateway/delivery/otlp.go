package delivery

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

const protobufType = "application/x-protobuf"

// otlp sends each event as the body of an OpenTelemetry log record, over HTTP.
// The SDK's exporter is not used: it queues records itself, and drops them when it must.
type otlp struct {
	poster
	host string
}

func (o *otlp) send(ctx context.Context, events []ocsf.Event) error {
	request, err := proto.Marshal(&collector.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{{
		Resource: &resource.Resource{Attributes: []*common.KeyValue{
			{Key: "service.name", Value: text("patchbay")},
			{Key: "service.version", Value: text(wire.Version())},
			{Key: "server.address", Value: text(o.host)},
		}},
		ScopeLogs: []*logs.ScopeLogs{{
			Scope:      &common.InstrumentationScope{Name: "patchbay.audit"},
			LogRecords: xslices.Map(events, logRecord),
		}},
	}}})
	if err != nil {
		return err
	}
	said, err := o.post(ctx, compressed(request), http.Header{"Content-Type": {protobufType}, "Content-Encoding": {"gzip"}})
	if err != nil {
		return err
	}
	rejected, err := rejectedIn(said)
	if err != nil {
		return errors.New("the answer is not an OTLP collector's; check the destination's URL")
	}
	if rejected > 0 {
		// The answer does not say which, so all are sent again.
		return fmt.Errorf("the collector rejected %d of %d records; its own log may say why", rejected, len(events))
	}
	return nil
}

func logRecord(e ocsf.Event) *logs.LogRecord {
	record := &logs.LogRecord{
		TimeUnixNano:         uint64(e.At.UnixNano()),
		ObservedTimeUnixNano: uint64(time.Now().UnixNano()),
		EventName:            "patchbay.audit",
		SeverityNumber:       logs.SeverityNumber_SEVERITY_NUMBER_INFO,
		SeverityText:         "INFO",
		Body:                 text(string(e.JSON())),
		Attributes:           []*common.KeyValue{{Key: "log.record.uid", Value: text(e.Metadata.UID)}},
	}
	if e.Refused() {
		record.SeverityNumber = logs.SeverityNumber_SEVERITY_NUMBER_WARN
		record.SeverityText = "WARN"
	}
	return record
}

func text(value string) *common.AnyValue {
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: value}}
}

func compressed(data []byte) []byte {
	var packed bytes.Buffer
	// The level is valid, and a buffer takes every write.
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

// rejectedIn returns how many records a collector says that it did not keep. Some answer in JSON whatever they are sent.
func rejectedIn(said answer) (int64, error) {
	if strings.HasPrefix(said.contentType, "application/json") {
		return gjson.GetBytes(said.body, "partialSuccess.rejectedLogRecords").Int(), nil
	}
	var response collector.ExportLogsServiceResponse
	err := proto.Unmarshal(said.body, &response)
	return response.GetPartialSuccess().GetRejectedLogRecords(), err
}
