import * as common from '@grafana/grafana-foundation-sdk/common';
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as StatBuilder } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as GraphBuilder } from '@grafana/grafana-foundation-sdk/timeseries';

/** The uid is pinned in provisioning/datasources/prometheus.yml. */
const DATASOURCE = { type: 'prometheus', uid: 'sluice-prometheus' };
const GRID_WIDTH = 24;

interface PanelOptions {
  description: string;
  unit?: 'short' | 's' | 'bytes' | 'percentunit' | 'currencyUSD';
}

const target = (query: string, index: number): DataqueryBuilder =>
  new DataqueryBuilder()
    .datasource(DATASOURCE)
    .refId(String.fromCharCode(65 + index))
    .expr(query);

/** One large number. `colors` gives the color from each value upwards. */
export function stat(
  title: string,
  query: string,
  { description, unit = 'short', colors = [] }: PanelOptions & { colors?: [from: number, color: string][] },
): StatBuilder {
  const steps = [{ value: null, color: 'text' }, ...colors.map(([value, color]) => ({ value, color }))];
  return new StatBuilder()
    .title(title)
    .description(description)
    .datasource(DATASOURCE)
    .unit(unit)
    .height(4)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .thresholds(new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps(steps))
    .withTarget(target(query, 0).instant());
}

/** A time series panel. `queries` maps each legend to its query. */
export function graph(
  title: string,
  queries: Record<string, string>,
  { description, unit = 'short', stacked = false }: PanelOptions & { stacked?: boolean },
): GraphBuilder {
  return new GraphBuilder()
    .title(title)
    .description(description)
    .datasource(DATASOURCE)
    .unit(unit)
    .height(8)
    .axisSoftMin(0)
    .fillOpacity(stacked ? 40 : 0)
    .stacking(new common.StackingConfigBuilder().mode(stacked ? common.StackingMode.Normal : common.StackingMode.None))
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    )
    .tooltip(
      new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi).sort(common.SortOrder.Descending),
    )
    .targets(
      Object.entries(queries).map(([legend, query], index) => target(query, index).legendFormat(legend).range()),
    );
}

/** Each section is a heading over lines of panels, and the panels of a line share its width. */
export function buildDashboard(
  uid: string,
  title: string,
  sections: Record<string, (StatBuilder | GraphBuilder)[][]>,
): dashboard.Dashboard {
  const builder = new dashboard.DashboardBuilder(title)
    .uid(uid)
    .tags(['sluice'])
    .readonly()
    .refresh('30s')
    .time({ from: 'now-6h', to: 'now' })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder('Sluice')
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags(['sluice'])
        .keepTime(true),
    );

  let id = 0;
  for (const [heading, lines] of Object.entries(sections)) {
    builder.withRow(new dashboard.RowBuilder(heading).id(++id));
    for (const line of lines)
      for (const panel of line) builder.withPanel(panel.id(++id).span(GRID_WIDTH / line.length));
  }
  return builder.build();
}
