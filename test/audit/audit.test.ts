import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runAudit } from '../../src/audit/audit.ts';
import { configFolders } from '../../src/audit/find-transcripts.ts';
import { MAX_LINE_BYTES } from '../../src/audit/lines.ts';
import { parseSince } from '../../src/cli/options/times.ts';
import { tempDir } from '../support/temp.ts';
import {
  answer,
  apiError,
  configFolder,
  NOON,
  reply,
  result,
  step,
  text,
  tool,
  transcript,
  usageLimit,
  user,
} from './logs.ts';

const DAY = 86_400;
const audit = (files, filter = {}, now = NOON + 30 * DAY * 1000) => runAudit([configFolder(files)], filter, now);
const reportOf = async (...args) => (await audit(...args)).report;

test.for([
  ['an answer that quotes a limit', [answer("You've hit your session limit")], 'completed'],
  ['an answer with no final usage', [reply([text('Done.')], { isFinal: false })], 'completed'],
  ['a handback', [reply([tool('SubagentHandback')]), result()], 'completed'],
  ['a resume after a limit', [usageLimit(), user('Go on'), answer()], 'completed'],
  ['a retry that is logged', [{ type: 'system', subtype: 'api_error', retryAttempt: 1 }, answer()], 'completed'],
  ['a usage limit', [usageLimit()], 'usage_limit'],
  ['a resume that got no reply', [usageLimit(), user('Go on')], 'usage_limit'],
  ['the wording of 2025', [apiError('Claude AI usage limit reached|1750000000')], 'usage_limit'],
  [
    'a rejected quota',
    [apiError('New words', { error: 'rate_limit', quotaLimits: { status: 'rejected' } })],
    'usage_limit',
  ],
  ['a plain 429', [apiError('API Error: Request rejected (429)', { error: 'rate_limit' })], 'rate_limit'],
  ['a full context', [apiError('Prompt is too long', { error: 'invalid_request' })], 'context_overflow'],
  ['a 500', [apiError('API Error: 500', { error: 'server_error' })], 'api_error'],
  ['an interruption', [user([text('[Request interrupted by user for tool use]')])], 'interrupted'],
  ['a tool result', [], 'unfinished'],
  ['words after a tool call', [reply([tool('Bash'), text('Running it.')], { isFinal: false })], 'unfinished'],
])('a subagent that ends in %s', async ([, lines, expected]) => {
  const { subagents, report } = await audit({ a: transcript(0, user('Task'), step(), [lines].flat(2)) });
  expect(subagents.map(({ cause, outcome }) => cause ?? outcome)).toEqual([expected]);
  expect(report.tokens.wasted).toBe(expected === 'completed' ? 0 : report.tokens.total);
});

test('a subagent that was stopped, used nothing, or is still at work is told apart', async () => {
  const files = {
    stopped: transcript(0, user('A'), step()),
    '-shop/one/subagents/agent-stopped.meta.json': '{"stoppedByUser":true}',
    killed: transcript(1000, user('B'), step()),
    '-shop/one.jsonl': transcript(1010, user('Lead'), { type: 'system', subtype: 'agents_killed' }),
    empty: transcript(0, user('C'), usageLimit()),
    running: transcript(DAY, user('D'), step()),
  };
  const { subagents, tokens } = await reportOf(files, {}, NOON + (DAY + 60) * 1000);
  expect(subagents).toMatchObject({ total: 4, cut_off: 2, empty: 1, running: 1, cut_off_by_cause: { interrupted: 2 } });
  expect(tokens).toMatchObject({ total: 300, wasted: 200 });
});

test('each call counts once, across lines and files', async () => {
  const lead = reply([tool('Read', { file_path: '/shop/guide.md' })], { id: 'lead' });
  const [cutOff, noRequestId] = [[user('A'), step(), usageLimit()].flat(), reply([text('Done.')], { requestId: null })];
  const report = await reportOf({
    '-shop/one.jsonl': transcript(0, user('Lead'), lead),
    '-shop/resumed.jsonl': transcript(
      0,
      user('Lead'),
      lead,
      reply([text('A gateway reused the id')], { id: 'lead', requestId: 'new' }),
    ),
    'aside_question-1': transcript(
      0,
      user('By the way'),
      reply([text('Replayed')], { id: 'lead', requestId: 'replay' }),
    ),
    a: transcript(0, cutOff),
    '-shop/resumed/subagents/agent-a.jsonl': transcript(0, cutOff, user('Go on'), answer()),
    '-shop/one/subagents/workflows/run/agent-w.jsonl': transcript(0, user('W'), noRequestId),
    '-shop/agent-old.jsonl': transcript(0, user('Old', { sessionId: 'one' }), answer()),
    '-shop/mate.jsonl': transcript(0, user('Mate', { teamName: 'team' }), answer()),
    '-shop/one/subagents/workflows/run/journal.jsonl': transcript(0, user('Journal'), answer()),
    '-shop/one/tool-results/agent-x.jsonl': transcript(0, user('Output'), answer()),
  });
  expect(report.subagents).toMatchObject({ total: 4, completed: 4 });
  expect([report.calls.total, report.tokens.total]).toEqual([7, 700]);
  expect(report.sessions.map(({ name }) => name).sort()).toEqual(['mate', 'one', 'resumed']);
  expect(report.most_read_files).toEqual([]);
});

test('a subagent with several files counts once, and ends as the longest does', async () => {
  const first = [user('A'), step(), usageLimit()].flat();
  const second = [...first, user('Go on'), ...step(), usageLimit()];
  const lives = [first, [...second, user('Go on'), apiError('Prompt is too long')], first, second];
  const files = lives.flatMap((lines, i) => [
    [`-shop/s${i}/subagents/agent-a.jsonl`, transcript(0, lines)],
    [`-shop/s${i}/subagents/agent-empty.jsonl`, transcript(100, user('B'), usageLimit())],
  ]);
  expect(await reportOf(Object.fromEntries(files))).toMatchObject({
    subagents: { total: 2, cut_off: 1, empty: 1, cut_off_by_cause: { context_overflow: 1 } },
    tokens: { total: 200, wasted: 200 },
    peak_concurrency: 1,
  });
});

test('the peak counts neither the history that a fork inherits, nor a resumed agent twice', async () => {
  const history = transcript(0, user('Lead'), step());
  const report = await reportOf({
    '-shop/one.jsonl': history,
    fork1: history + transcript(100, user('A'), answer()),
    fork2: history + transcript(200, user('B'), answer()),
    '-shop/one/subagents/agent-fork1.meta.json': '{"isFork":true}',
    '-shop/one/subagents/agent-fork2.meta.json': '{"isFork":true}',
    resumed: transcript(300, user('C'), step(), usageLimit(), 60, user('Go on'), -1, user('A reminder'), answer()),
  });
  expect(report).toMatchObject({ subagents: { completed: 3 }, peak_concurrency: 1 });
});

test('a repeat follows a loss in the same project, once for each loss', async () => {
  const lost = (start, task) => transcript(start, user(task), step(), usageLimit());
  const done = (start, task) => transcript(start, user(task), step(), answer());
  const report = await reportOf({
    a1: lost(0, 'Convert a'),
    a2: lost(100, 'Convert  a\n'),
    a3: done(200, 'Convert a'),
    routine: done(300, 'Convert a'),
    b1: lost(0, 'Convert b'),
    beside: done(1, 'Convert b'),
    c1: lost(0, 'Convert c'),
    c2: transcript(100, user('Convert c'), usageLimit()),
    '-other/two/subagents/agent-c.jsonl': done(500, 'Convert c'),
  });
  expect(report.subagents).toMatchObject({ total: 9, cut_off: 4, repeated: 2 });
  expect(report).toMatchObject({ peak_concurrency: 4, advice: { max_concurrent: 2, unfinished_tasks: 1 } });
  expect(report.most_read_files).toEqual([{ path: '/shop/a.ts', reads: 8, agents: 8 }]);
  expect(report.projects.map(({ name }) => name)).toEqual(['/shop', '-other']);
});

test('days add up, a resumed agent is not at work while it waits, and a filter keeps a repeat', async () => {
  const files = {
    lost: transcript(0, user('A'), step(), usageLimit()),
    resumed: transcript(100, user('B'), step(), usageLimit(), 2 * DAY, user('Go on'), answer()),
    again: transcript(DAY, user('A'), answer()),
  };
  const { days, peak_concurrency } = await reportOf(files);
  expect(peak_concurrency).toBe(1);
  expect(days.map(({ name, subagents, tokens }) => [name, subagents.total, tokens.total, tokens.wasted])).toEqual([
    ['2026-06-01', 2, 200, 100],
    ['2026-06-02', 1, 100, 0],
    ['2026-06-03', 0, 100, 0],
  ]);
  expect(await reportOf(files, { since: parseSince('2026-06-02') })).toMatchObject({
    subagents: { total: 1, repeated: 1 },
    tokens: { total: 200, wasted: 0 },
  });
});

test('dollars are list prices, and an unknown model is counted apart', async () => {
  const usage = {
    input_tokens: 1000,
    output_tokens: 2000,
    cache_read_input_tokens: 10_000,
    cache_creation_input_tokens: 3000,
    cache_creation: { ephemeral_1h_input_tokens: 1000 },
  };
  const lines = [reply([tool('Bash')], { usage }), reply([tool('Bash')], { model: 'made-up', isFinal: false })];
  const { cost_usd, calls } = await reportOf({ a: transcript(0, user('A'), ...lines) });
  expect(cost_usd.wasted).toBeCloseTo((1000 * 3 + 2000 * 15 + 10_000 * 0.3 + 2000 * 3.75 + 1000 * 6) / 1e6, 9);
  expect(calls).toEqual({ total: 2, unpriced: 1, without_final_usage: 1 });
});

test('torn, huge and unknown lines are skipped and counted', async () => {
  const huge = JSON.stringify(user('x'.repeat(MAX_LINE_BYTES)));
  const odd = ['{"type":"assis', '[1]', huge, '{"type":"summary"}', '{"type":"assistant","message":null}'];
  const log = transcript(0, user('A'), step(), odd, answer());
  const report = await reportOf({ a: `\ufeff${log.replaceAll('\n', '\r\n').trimEnd()}`, blank: '' });
  expect(report.skipped).toEqual({ torn_lines: 2, huge_lines: 1, other_lines: 2, unreadable_files: 0 });
  expect(report).toMatchObject({ subagents: { total: 1, completed: 1 }, tokens: { total: 200 } });
});

test('a wrong folder gets a message that says where the audit looked', async () => {
  const home = tempDir();
  await expect(runAudit(configFolders(undefined, {}, home), {}, NOON)).rejects.toThrow(
    `in ${home}/.claude/projects or ${home}/.config/claude/projects.`,
  );
  expect(configFolders(undefined, { CLAUDE_CONFIG_DIR: '/a, /b' }, home)).toEqual(['/a', '/b']);
  const folder = configFolder({ a: transcript(0, user('A'), answer()) });
  for (const below of ['projects', 'projects/-shop'])
    expect((await runAudit([`${folder}/${below}`], {}, NOON)).report.sessions).toMatchObject([{ name: 'one' }]);
  cpSync(folder, `${home}/projects/claude`, { recursive: true });
  expect((await runAudit([`${home}/projects/claude`], {}, NOON)).report.sessions).toMatchObject([{ name: 'one' }]);
  expect(() => parseSince('last week')).toThrow('Give a date');
});
