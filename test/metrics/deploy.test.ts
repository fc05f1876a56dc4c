import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DASHBOARDS } from '../../deploy/grafana/dashboards.ts';
import { CATALOG } from '../../src/metrics/catalog.ts';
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

test('every metric has a panel, and is in the manual', () => {
  const shownAsRatio = ['sluice_daily_budget_usd', 'sluice_daily_budget_tokens', 'sluice_daily_spent_tokens'];
  const missingIn = (text) => Object.keys(CATALOG).filter((name) => !new RegExp(`${name}(_bucket)?\\b`).test(text));
  expect(missingIn(JSON.stringify(DASHBOARDS)).sort()).toEqual(shownAsRatio.sort());
  expect(missingIn(readFileSync(deployed('../docs/monitoring.md'), 'utf8'))).toEqual([]);
});

test('promtool accepts the configuration, and the alerts pass their tests', (context) => {
  requirePrometheus(context);
  const passed = { status: 0, output: expect.stringContaining('SUCCESS') };
  expect(promtool(['check', 'config', deployed('prometheus/prometheus.yml')])).toEqual(passed);
  expect(promtool(['test', 'rules', deployed('prometheus/alerts.test.yml')])).toEqual(passed);
});
