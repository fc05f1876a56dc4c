import { spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';
import { freePort, startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

export const deployed = (path) => fileURLToPath(new URL(`../../deploy/${path}`, import.meta.url));
export const readDeployed = (path) => parse(readFileSync(deployed(path), 'utf8'));

/** Skips the test on a machine without Prometheus. In CI it fails instead, because a skip there would go unnoticed. */
export function requirePrometheus({ skip }) {
  if (['prometheus', 'promtool'].every((program) => !spawnSync(program, ['--version']).error)) return;
  const note = 'This needs prometheus and promtool on PATH: apt-get install prometheus';
  if (process.env.CI) throw new Error(note);
  skip(note);
}

export function promtool(args, input) {
  const { status, stdout, stderr } = spawnSync('promtool', args, { input, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

/** Returns one scrape's values, keyed by the series as it is written. */
export async function scrape(sluice) {
  const lines = (await sluice.ok('GET', '/metrics')).split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(lines.map((line) => line.split(/ (?=\S+$)/)).map(([name, value]) => [name, Number(value)]));
}

export const scrapeWhen = (sluice, condition) =>
  until(`a scrape to meet ${condition}`, () => scrape(sluice).then((found) => condition(found) && found));

/** Starts a real Prometheus with the shipped configuration, except for its targets and intervals. */
export async function startPrometheus(urls) {
  const dir = tempDir();
  const config = readDeployed('prometheus/prometheus.yml');
  config.global = { scrape_interval: '1s', evaluation_interval: '1s' };
  config.scrape_configs[0].static_configs = [{ targets: urls.map((url) => new URL(url).host) }];
  writeFileSync(join(dir, 'prometheus.yml'), stringify(config));
  copyFileSync(deployed('prometheus/alerts.yml'), join(dir, 'alerts.yml'));

  const address = `127.0.0.1:${await freePort()}`;
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  const server = startProcess('prometheus', flags, { cwd: dir });
  await until('Prometheus to start', () => {
    if (server.hasExited()) throw new Error(server.stderr());
    return server.stderr().includes('ready to receive web requests');
  });

  async function get(path) {
    const { data, error } = await (await fetch(`http://${address}/api/v1/${path}`)).json();
    if (error) throw new Error(`${decodeURIComponent(path)}: ${error}`);
    return data;
  }
  return {
    rules: async () => (await get('rules')).groups.flatMap(({ rules }) => rules),
    /** The value of each series that the query gives now. */
    values: async (query) =>
      (await get(`query?query=${encodeURIComponent(query)}`)).result.map(({ value }) => Number(value[1])),
  };
}
