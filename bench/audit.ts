import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { MAIN } from '../src/config/package.ts';
import { count } from './arguments.ts';
import { mebibytes, table, whole } from './figures.ts';

const CALLS_PER_AGENT = 20;
const SOURCE = readFileSync(new URL(import.meta.url), 'utf8');
const PRINT_PEAK_MEMORY = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';

/** A subagent whose every call reads a file, and takes two lines for its reply and one for the result. */
function transcriptOf(agent: number): string {
  const line = (second: number, type: string, message: object, more = {}): string => {
    const timestamp = new Date(Date.UTC(2026, 5, 1, 0, agent, second)).toISOString();
    return `${JSON.stringify({ type, message, timestamp, uuid: crypto.randomUUID(), cwd: '/shop', ...more })}\n`;
  };
  const calls = Array.from({ length: CALLS_PER_AGENT }, (_, call) => {
    const id = `${agent}_${call}`.padStart(24, '0');
    const usage = { input_tokens: 10, cache_read_input_tokens: 20_000, output_tokens: 100 };
    const reply = (block: object): string =>
      line(
        call,
        'assistant',
        { id: `msg_${id}`, model: 'claude-sonnet-4-5', content: [block], usage },
        { requestId: `req_${id}` },
      );
    return [
      reply({ type: 'thinking', thinking: SOURCE.slice(0, 500) }),
      reply({
        type: 'tool_use',
        id: `toolu_${id}`,
        name: 'Read',
        input: { file_path: `/shop/${(agent + call) % 5000}.ts` },
      }),
      line(call, 'user', { content: [{ type: 'tool_result', content: SOURCE }] }),
    ];
  });
  return line(0, 'user', { content: `Convert file ${agent}. ${SOURCE}` }) + calls.flat().join('');
}

function run(folder: string, megabytes: number): string {
  let agents = 0;
  for (let bytes = 0; bytes < megabytes * 1e6; agents++) {
    const [subagents, text] = [join(folder, 'projects', '-shop', `${agents >> 6}`, 'subagents'), transcriptOf(agents)];
    mkdirSync(subagents, { recursive: true });
    writeFileSync(join(subagents, `agent-${agents}.jsonl`), text);
    bytes += text.length;
  }
  const startedAt = performance.now();
  const args = ['--import', PRINT_PEAK_MEMORY, MAIN, 'audit', folder, '--json'];
  const output = execFileSync(process.execPath, args, { encoding: 'utf8', env: {}, maxBuffer: 2 ** 28 });
  const seconds = (performance.now() - startedAt) / 1000;
  const end = output.lastIndexOf('}') + 1;
  const { subagents, calls } = JSON.parse(output.slice(0, end));
  if (calls.total !== agents * CALLS_PER_AGENT) throw new Error(`The audit counted ${calls.total} calls.`);
  return table(
    ['Logs, MB', 'Subagents', 'Calls', 'Seconds', 'Peak memory'],
    [
      [
        whole(megabytes),
        whole(subagents.total),
        whole(calls.total),
        seconds.toFixed(1),
        mebibytes(Number(output.slice(end)) * 1024),
      ],
    ],
  );
}

export const audit = (): Command =>
  new Command('audit')
    .description('`sluice audit` on made-up transcripts')
    .option('--megabytes <count>', 'the size of the transcripts', count, 1000)
    .action(({ megabytes }: { megabytes: number }) => {
      const folder = mkdtempSync(join(tmpdir(), 'sluice-audit-'));
      try {
        console.log(run(folder, megabytes));
      } finally {
        rmSync(folder, { recursive: true });
      }
    });
