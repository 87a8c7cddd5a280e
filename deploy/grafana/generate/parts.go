package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

const (
	onHost = `instance=~"$host"`

	chartHeight = 8
)

// board builds the classic dashboard format. The SDK prefers its successor, which only the newest Grafana reads.
type board = dashboard.DashboardBuilder //nolint:staticcheck // see above

func dataSource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

func newDashboard(uid, title, description string) *board {
	links := dashboard.NewDashboardLinkBuilder("qosd").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{"qosd"}).KeepTime(true)
	d := dashboard.NewDashboardBuilder(title) //nolint:staticcheck // see board
	return d.Uid(uid).Description(description).Tags([]string{"qosd"}).
		Refresh("1m").Time("now-6h", "now").Tooltip(dashboard.DashboardCursorSyncCrosshair).Link(links).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(several(variable("host", "Host", "qosd_build_info", "instance")))
}

// build undoes two defaults of the SDK. It gives every row the ID 0, though Grafana tells rows apart
// by their IDs, and it moves links into a menu, where some versions leave out links to dashboards.
func build(b *board) (dashboard.Dashboard, error) { //nolint:staticcheck // see board
	d, err := b.Build()
	for i, p := range d.Panels {
		if id := uint32(i + 1); p.RowPanel != nil {
			p.RowPanel.Id = id
		} else {
			p.Panel.Id = &id
		}
	}
	for i := range d.Links {
		d.Links[i].Placement = nil
	}
	return d, err
}

// variable offers the values that a label has in some series.
func variable(name, title, series, label string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(title).Datasource(dataSource()).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", series, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

// several lets a variable take several values, and starts it at all of them.
func several(v *dashboard.QueryVariableBuilder) *dashboard.QueryVariableBuilder {
	all := dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: new("All")},
		Value: dashboard.StringOrArrayOfString{String: new("$__all")},
	}
	return v.Multi(true).IncludeAll(true).AllValue(".*").Current(all)
}

// incidents marks on every chart, with their likeliest cause, the incidents whose sufferers match any of the selectors.
// It looks back over each step, so that a short incident still shows on a long chart.
func incidents(selectors ...string) *dashboard.AnnotationQueryBuilder {
	recent := func(metric, selector string) string {
		return "last_over_time(" + metric + "{" + selector + "}[$__interval])"
	}
	var sufferers []string
	for _, s := range selectors {
		sufferers = append(sufferers, recent("qosd_incident_affected", s))
	}
	return dashboard.NewAnnotationQueryBuilder().Name("Incidents").Datasource(dataSource()).IconColor("red").Step("1m").
		Expr(recent("qosd_incident_info", onHost) + " and on (instance, id) (" + strings.Join(sufferers, " or ") + ")").
		TitleFormat("{{services}}: {{reason}}").TextFormat("Likely cause: {{cause_domain}}, shown by {{cause_series}}. {{next_step}}").TagKeys("cause_kind,instance")
}

// line is a query and the name of what it draws.
type line struct{ legend, expr string }

func chart(title, description, unit string, lines ...line) *timeseries.PanelBuilder {
	p := timeseries.NewPanelBuilder().Title(title).Description(description).Datasource(dataSource()).Unit(unit).
		Span(12).Height(chartHeight).LineWidth(1).FillOpacity(0).ShowPoints(common.VisibilityModeNever).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	for i, l := range lines {
		p.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(l.expr).LegendFormat(l.legend).Range())
	}
	return p
}

func instant(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId("A").Expr(expr).Instant()
}

// figure shows one number, in colours that start at the given steps.
func figure(title, description, unit, expr string, base string, steps ...dashboard.Threshold) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(dataSource()).Unit(unit).Span(4).Height(4).
		GraphMode(common.BigValueGraphModeNone).ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(append([]dashboard.Threshold{{Color: base}}, steps...))).
		WithTarget(instant(expr))
}

func from(value float64, colour string) dashboard.Threshold {
	return dashboard.Threshold{Value: &value, Color: colour}
}

// ranking lists services, or VMs, with a value. Each row leads to the service dashboard.
func ranking(title, description, valueName, unit, expr string, highestFirst bool) *table.PanelBuilder {
	const url = "/d/qosd-service?${__url_time_range}&${datasource:queryparam}" +
		"&var-vm=${__data.fields.domain:percentencode}&var-service=${__data.fields.service_name:percentencode}"
	named := func(name string) dashboard.DynamicConfigValue { return property("displayName", name) }
	return table.NewPanelBuilder().Title(title).Description(description).Datasource(dataSource()).Span(12).Height(chartHeight).
		WithTarget(instant(expr).Format(prometheus.PromQueryFormatTable)).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]map[string]bool{"excludeByName": {"Time": true}}}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(valueName).Desc(highestFirst)}).
		OverrideByName("Value", []dashboard.DynamicConfigValue{named(valueName), property("unit", unit), property("decimals", 1)}).
		OverrideByName("service_name", []dashboard.DynamicConfigValue{property("links", []map[string]string{{"title": "Open the service", "url": url}})})
}

func property[T any](id string, value T) dashboard.DynamicConfigValue {
	return dashboard.DynamicConfigValue{Id: id, Value: value}
}

func colour(name string) dashboard.DynamicConfigValue {
	return property("color", dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &name})
}

func dashed(tint string) []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{
		colour(tint), property("custom.lineStyle", common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: []float64{10, 10}}),
	}
}

// banded paints the lines named "low" and "high" as a band around another.
func banded(p *timeseries.PanelBuilder, middle, tint string) *timeseries.PanelBuilder {
	edge := []dashboard.DynamicConfigValue{
		colour(tint), property("custom.lineWidth", 0), property("custom.hideFrom", common.HideSeriesConfig{Legend: true}),
	}
	return p.OverrideByName("measured", []dashboard.DynamicConfigValue{colour("text")}).
		OverrideByName(middle, []dashboard.DynamicConfigValue{colour(tint), property("custom.lineWidth", 2)}).
		OverrideByName("low", edge).
		OverrideByName("high", append(edge, property("custom.fillBelowTo", "low"), property("custom.fillOpacity", 15)))
}
