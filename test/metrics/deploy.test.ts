import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DASHBOARDS } from '../../deploy/grafana/dashboards.ts';
import { deployed, promtool, readDeployed, requirePrometheus } from './support.ts';

test('the committed dashboards are what `npm run dashboards` makes', () => {
  const names = readdirSync(deployed('grafana/dashboards'));
  const committed = Object.fromEntries(names.map((name) => [name, readDeployed(`grafana/dashboards/${name}`)]));
  expect(committed).toEqual(JSON.parse(JSON.stringify(DASHBOARDS)));
});

test('every query goes to the provisioned datasource, which knows how often Prometheus scrapes', () => {
  const [{ uid, jsonData }] = readDeployed('grafana/provisioning/datasources/prometheus.yml').datasources;
  const targets = Object.values(DASHBOARDS).flatMap(({ panels }) => panels.flatMap((panel) => panel.targets ?? []));
  expect(new Set(targets.map(({ datasource }) => datasource.uid))).toEqual(new Set([uid]));
  expect(jsonData.timeInterval).toBe(readDeployed('prometheus/prometheus.yml').global.scrape_interval);
});

test('promtool accepts the configuration, and the alerts pass their tests', (context) => {
  requirePrometheus(context);
  const passed = { status: 0, output: expect.stringContaining('SUCCESS') };
  expect(promtool(['check', 'config', deployed('prometheus/prometheus.yml')])).toEqual(passed);
  expect(promtool(['test', 'rules', deployed('prometheus/alerts.test.yml')])).toEqual(passed);
});
