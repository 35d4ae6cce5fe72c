package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/patchbay-mcp/patchbay/workspace"
)

// backlogTimeout keeps a store that hangs from holding up the other metrics.
const backlogTimeout = 2 * time.Second

// Backlogs measures the destinations of the audit log.
type Backlogs func(context.Context) ([]workspace.Backlog, error)

// deliveryMetrics reads its values from the store at each scrape, so that all replicas give the same.
type deliveryMetrics struct {
	backlogs             Backlogs
	lag, pending, missed *prometheus.Desc
}

func newDeliveryMetrics(backlogs Backlogs) deliveryMetrics {
	describe := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc("patchbay_audit_delivery_"+name, help, []string{"org", "destination"}, nil)
	}
	return deliveryMetrics{
		backlogs: backlogs,
		lag:      describe("lag_seconds", "The age of the oldest audit record that a destination has not got."),
		pending:  describe("pending_records", "Audit records that a destination has not got."),
		missed:   describe("missed_records_total", "Audit records that retention removed before a destination got them."),
	}
}

func (m deliveryMetrics) Describe(to chan<- *prometheus.Desc) {
	to <- m.lag
	to <- m.pending
	to <- m.missed
}

func (m deliveryMetrics) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
	defer cancel()
	// While the store fails these series are absent, and accepting_calls says why.
	backlogs, _ := m.backlogs(ctx)
	for _, b := range backlogs {
		to <- prometheus.MustNewConstMetric(m.lag, prometheus.GaugeValue, b.Lag.Seconds(), b.Org.Name, b.Name)
		to <- prometheus.MustNewConstMetric(m.pending, prometheus.GaugeValue, float64(b.Pending), b.Org.Name, b.Name)
		to <- prometheus.MustNewConstMetric(m.missed, prometheus.CounterValue, float64(b.Missed), b.Org.Name, b.Name)
	}
}
