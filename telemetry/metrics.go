// Package telemetry is what a serving gateway tells its operator: metrics,
// traces and the log. Like slog's default logger, each belongs to the process.
// Until one is started, its hooks do nothing and allocate nothing.
package telemetry

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

const (
	// maxServers is how many servers get series of their own. Owners can add and remove them without end.
	maxServers = 500
	// other is no possible name of an organization, server or method.
	other = "(other)"
)

// Load is what the gateway is carrying at one moment.
type Load struct {
	Processes, MaxProcesses int
	// Waiting counts the processes that wait for a place.
	Waiting          int
	Starts, Restarts int
	AuditBacklog     int
	Ready            bool
}

type metrics struct {
	calls, runs                 *prometheus.CounterVec
	callSeconds                 *prometheus.HistogramVec
	runSeconds                  prometheus.Histogram
	callsInFlight, runsInFlight prometheus.Gauge

	mu sync.RWMutex
	// series finds a call's series without allocating, which a vector cannot.
	series  map[callLabels]callSeries
	servers map[[2]string]bool
}

type callLabels struct{ org, server, method, outcome string }

type callSeries struct {
	count   prometheus.Counter
	seconds prometheus.Observer
}

var meter atomic.Pointer[metrics]

// StartMetrics begins counting, and returns the handler that Prometheus scrapes.
func StartMetrics(version string, load func() Load, backlogs Backlogs) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(newDeliveryMetrics(backlogs))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("patchbay_", registry))
	seconds := []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 120, 600}
	meter.Store(&metrics{
		calls:         add.NewCounterVec(prometheus.CounterOpts{Name: "calls_total", Help: "Calls that have ended."}, []string{"org", "server", "method", "outcome"}),
		callSeconds:   add.NewHistogramVec(prometheus.HistogramOpts{Name: "call_duration_seconds", Help: "How long calls took.", Buckets: seconds}, []string{"org", "server"}),
		callsInFlight: add.NewGauge(prometheus.GaugeOpts{Name: "calls_in_flight", Help: "Calls that have not ended."}),
		runs:          add.NewCounterVec(prometheus.CounterOpts{Name: "flow_runs_total", Help: "Flow runs that have ended."}, []string{"state"}),
		runSeconds:    add.NewHistogram(prometheus.HistogramOpts{Name: "flow_run_duration_seconds", Help: "How long flow runs took.", Buckets: seconds}),
		runsInFlight:  add.NewGauge(prometheus.GaugeOpts{Name: "flow_runs_in_flight", Help: "Flow runs that have begun and not ended."}),
		series:        map[callLabels]callSeries{}, servers: map[[2]string]bool{},
	})
	gauge := func(name, help string, read func(Load) int) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read(load())) })
	}
	counter := func(name, help string, read func(Load) int) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read(load())) })
	}
	gauge("processes", "Plugins and commands that are starting, running or stopping.", func(l Load) int { return l.Processes })
	gauge("processes_max", "The most that may run at once.", func(l Load) int { return l.MaxProcesses })
	gauge("processes_waiting", "Plugins and commands that wait for a place.", func(l Load) int { return l.Waiting })
	counter("server_starts_total", "Attempts to start a process or open a session.", func(l Load) int { return l.Starts })
	counter("server_restarts_total", "Those that followed a crash or a failed start.", func(l Load) int { return l.Restarts })
	gauge("audit_backlog_records", "Audit records that are journalled and not yet in the store.", func(l Load) int { return l.AuditBacklog })
	gauge("accepting_calls", "0 while all calls are refused, for want of the database or the audit log.", func(l Load) int {
		if l.Ready {
			return 1
		}
		return 0
	})
	add.NewGauge(prometheus.GaugeOpts{Name: "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (m *metrics) countCall(labels callLabels, took time.Duration) {
	m.mu.RLock()
	if len(m.servers) >= maxServers && !m.servers[[2]string{labels.org, labels.server}] {
		labels.org = other
		labels.server = other
	}
	series, found := m.series[labels]
	m.mu.RUnlock()
	if !found {
		series = callSeries{
			m.calls.WithLabelValues(labels.org, labels.server, labels.method, labels.outcome),
			m.callSeconds.WithLabelValues(labels.org, labels.server),
		}
		m.mu.Lock()
		m.series[labels] = series
		m.servers[[2]string{labels.org, labels.server}] = true
		m.mu.Unlock()
	}
	series.count.Inc()
	series.seconds.Observe(took.Seconds())
}

var methods = [...]string{wire.CallTool, wire.GetPrompt, wire.ReadResource, wire.Complete}

// knownMethod returns our own copy of a method's name, never the caller's text.
func knownMethod(method string) string {
	if i := slices.Index(methods[:], method); i >= 0 {
		return methods[i]
	}
	return other
}
