// Follows docs/tutorial.md as a reader would. What a fenced block means depends on its language:
//
//   sh           commands, one on each line. Each must exit with 0, or as its comment says
//   text         lines that the commands of the last block must print, with … for any text
//   diff file=F  an edit of F
//   any other    with file=F, the content of F
//
// The canary includes cart/catalog.js, where the model fails, because that is by far the largest file in examples/shop.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAIN } from '../../src/config/package.ts';
import { use } from '../../src/simulator/script.ts';
import { configFolder, MODEL, step, transcript, usageLimit, user } from '../audit/logs.ts';
import { startReceiver } from '../notify/receiver.ts';
import { simulate } from '../support/daemon.ts';
import { freePort, startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

const BLOCKS = [...readFileSync('docs/tutorial.md', 'utf8').matchAll(/^```(\w+)(?: file=(\S+))?\n(.*?)\n```$/gms)].map(
  ([, language, file, text]) => ({ language, file, lines: text.split('\n') }),
);

/** The model. It forgets `__dirname` and silences the type checker in one file, until it is told otherwise. */
function convert({ body, results }) {
  if (results.length > 0) return { text: 'Converted.' };
  const told = JSON.stringify(body.messages);
  const [, path] = /Convert (\S+) to an ES module/.exec(told);
  const edits = [
    String.raw`s|^const (.*) = require\('(\..*)'\)|import \1 from '\2.js'|`,
    String.raw`s|^const (.*) = require\((.*)\)|import \1 from \2|`,
    String.raw`s|^module.exports = \{ (\w+): (.*) \}|export const \1 = \2|`,
    's|^module.exports =|export|',
    ...(told.includes('Replace __dirname') ? ['s|__dirname|import.meta.dirname|'] : []),
    ...(path === 'cart/total.js' ? [told.includes('Do not silence') ? '/@ts-nocheck/d' : '1i // @ts-nocheck'] : []),
  ];
  return use('bash', { command: `sed -i -E -f - ${path} <<'END'\n${edits.join('\n')}\nEND` });
}

/** The reader's two terminals: one for the daemon, and one for the other commands. `secrets` are what the reader types in place of `NAME=…`. */
async function openTerminals(environment, secrets) {
  const home = tempDir();
  const bin = tempDir();
  symlinkSync(MAIN, join(bin, 'sluice'));
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Reader\nemail = reader@example.com\n');
  const env = { HOME: home, PATH: `${bin}:${process.env.PATH}`, SLUICE_PORT: `${await freePort()}`, ...environment };
  const exported = {};
  const ids = {};
  let cwd = process.cwd();
  let daemon;

  async function serve() {
    await daemon?.stop('SIGINT');
    daemon = startProcess('sluice', ['serve'], { cwd, env: { ...env, ...exported } });
    await until('the daemon to start', () => {
      if (daemon.hasExited()) throw new Error(daemon.stderr());
      return daemon.stdout().includes('Sluice is listening');
    });
  }

  async function run(line) {
    const command = line.replace(/\b(BATCH|JOB)\b/g, (name) => ids[name]);
    const { code, stdout, stderr } = await startProcess('sh', ['-c', command], { cwd, env }).result();
    const output = stdout + stderr;
    expect(code, `${line}\n${output}`).toBe(Number(/# exits with (\d+)/.exec(line)?.[1] ?? 0));
    ids.BATCH ??= /batch_[a-z0-9]+/.exec(output)?.[0];
    if (line.includes('--flag')) ids.JOB = /job_[a-z0-9]+/.exec(output)[0];
    return output;
  }

  /** Returns what the line prints. */
  async function type(line) {
    if (line === 'sluice serve') await serve();
    else if (line.startsWith('cd ')) cwd = line.slice(3).replace('~', home);
    else if (line.startsWith('export '))
      for (const [, name] of line.matchAll(/(\w+)=…/g)) exported[name] = secrets[name];
    else return run(line);
    return '';
  }

  return { type, pathOf: (file) => join(cwd, file), stop: () => daemon.stop('SIGINT') };
}

function applyDiff(path, lines) {
  const without = (sign) => lines.flatMap((line) => (line.startsWith(sign) ? [] : `${line.slice(1)}\n`)).join('');
  const content = readFileSync(path, 'utf8');
  expect(content).toContain(without('+'));
  writeFileSync(path, content.replace(without('+'), without('-')));
}

const patternOf = (line) =>
  new RegExp(
    line
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replaceAll('…', '.*')
      .replace(/ +/g, ' +'),
  );

test('the tutorial takes its sample project from CommonJS to merged ES modules', { timeout: 300_000 }, async () => {
  const simulator = await simulate({ script: convert });
  const slack = await startReceiver(() => [200, 'ok']);
  const reader = await openTerminals(
    {
      ANTHROPIC_BASE_URL: simulator.url,
      CLAUDE_CONFIG_DIR: configFolder({ lost: transcript(0, user('Convert the cart'), step(), usageLimit()) }),
      // On a machine with no Redis installed, the fetched one is in this cache.
      XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(process.env.HOME, '.cache'),
      npm_config_update_notifier: 'false',
    },
    { ANTHROPIC_API_KEY: simulator.key, SLUICE_MODEL: MODEL, SLACK_URL: `${slack.url}/hook` },
  );

  let printed = '';
  for (const { language, file, lines } of BLOCKS) {
    if (language === 'sh') {
      printed = '';
      for (const line of lines) printed += await reader.type(line);
    } else if (language === 'text') for (const line of lines) expect(printed).toMatch(patternOf(line));
    else if (language === 'diff') applyDiff(reader.pathOf(file), lines);
    else writeFileSync(reader.pathOf(file), `${lines.join('\n')}\n`);
  }

  expect((await reader.type('git grep -l ^export main')).trim().split('\n')).toHaveLength(7);
  expect(await reader.type('git grep -E "require|module.exports|ts-nocheck" main # exits with 1')).toBe('');
  await until('a notification', () => slack.bodies().some(({ text }) => /esm.*succeeded/.test(text)));
  await reader.stop();
});
