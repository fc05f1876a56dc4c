import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { MODEL } from '../src/cli/commands/demo/temp-daemon.ts';
import { asObjects } from '../src/providers/json.ts';
import { use } from '../src/simulator/script.ts';
import { type Simulator, startSimulator } from '../src/simulator/simulator.ts';
import type { Fault } from '../src/simulator/types.ts';
import { table } from './figures.ts';
import { withRig } from './rig.ts';

const [TASKS, STEPS, AT_ONCE] = [30, 4, 10];
const LIMITS = { requests: 240, burstSeconds: 2 };
const OUTAGE = { afterCalls: 75, ms: 15_000 };
/** Claude Code gives up on the first at once, and retries the second for about three minutes. */
const REFUSALS: Record<string, Fault> = {
  'No credit (400)': {
    status: 400,
    body: { type: 'error', error: { type: 'invalid_request_error', message: 'Your credit balance is too low.' } },
  },
  'Spend limit (429)': 'quota',
};
const TIMEOUT_MS = 300_000;

const { CLAUDE_BIN: claude, PATH } = process.env;
const tasks = Array.from({ length: TASKS }, (_, task) => `t${task}`);

interface Provider {
  simulator: Simulator;
  /** The tasks that have not received their final reply. */
  unfinished(): string[];
  untilQuotaIsBack(): Promise<void>;
  row(...names: string[]): string[];
}

/** A task's step is the number of its commands that have run, so a step that is asked for again is paid twice. */
async function startProvider(refusal: Fault): Promise<Provider> {
  const answered = new Set<string>();
  let paidTwice = 0;
  let outageEndsAt: number | undefined;
  const simulator = await startSimulator({
    limits: LIMITS,
    latencyMs: () => 200,
    fault() {
      if (answered.size >= OUTAGE.afterCalls) outageEndsAt ??= Date.now() + OUTAGE.ms;
      return Date.now() < (outageEndsAt ?? 0) ? refusal : undefined;
    },
    script({ task, body }) {
      const blocks = asObjects(body.messages).flatMap(({ content }) => asObjects(content));
      const step = blocks.filter((block) => block.type === 'tool_result' && !block.is_error).length;
      if (answered.size === answered.add(`${task} ${step}`).size) paidTwice += 1;
      return step < STEPS ? use('Bash', { command: `echo ${step} >> steps.txt` }) : { text: 'Done.' };
    },
  });
  const unfinished = (): string[] => tasks.filter((task) => !answered.has(`${task} ${STEPS}`));
  return {
    simulator,
    unfinished,
    untilQuotaIsBack: () => sleep(Math.max(0, (outageEndsAt ?? 0) - Date.now())),
    row(...names) {
      const { throttled, faulted, seconds } = simulator.ledger();
      const finished = `${TASKS - unfinished().length} of ${TASKS}`;
      return [...names, finished, ...[throttled, faulted, paidTwice].map(String), seconds.toFixed(1)];
    },
  };
}

async function xargs({ simulator }: Provider, names: string[], signal: AbortSignal): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  for (const name of names) mkdirSync(join(home, name));
  const task =
    'cd "$1" && echo "TASK:$1" | "$0" -p --model "$MODEL" --permission-mode dontAsk --allowedTools Bash; true';
  const env = {
    PATH,
    HOME: home,
    MODEL,
    ANTHROPIC_BASE_URL: simulator.url,
    ANTHROPIC_API_KEY: simulator.key,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const child = spawn('xargs', ['-P', `${AT_ONCE}`, '-n', '1', 'sh', '-c', task, `${claude}`], {
    cwd: home,
    env,
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: TIMEOUT_MS,
    signal,
  });
  child.stdin.end(names.join('\n'));
  await once(child, 'exit').finally(() => rmSync(home, { recursive: true, force: true }));
}

async function sluice({ simulator }: Provider, signal: AbortSignal): Promise<void> {
  const config = { agents: { cli: { runner: 'claude-code', command: [claude] } } };
  await withRig(simulator, { maxConcurrent: AT_ONCE, provider: { probe_seconds: 5 }, config, signal }, (rig) =>
    rig.run({ jobs: tasks.map((task) => ({ prompt: `TASK:${task}`, agent: 'cli' })) }, TIMEOUT_MS),
  );
}

async function compare(outage: string, refusal: Fault, signal: AbortSignal): Promise<string[][]> {
  const [plain, gated] = [await startProvider(refusal), await startProvider(refusal)];
  try {
    await xargs(plain, tasks, signal);
    const rows = [plain.row(outage, '`xargs -P`')];
    if (plain.unfinished().length > 0) {
      await plain.untilQuotaIsBack();
      await xargs(plain, plain.unfinished(), signal);
      rows.push(plain.row(outage, 'The same, then its failures again'));
    }
    await sluice(gated, signal);
    return [...rows, gated.row(outage, 'Sluice')];
  } finally {
    await Promise.all([plain.simulator.close(), gated.simulator.close()]);
  }
}

export const claudeCode = (signal: AbortSignal): Command =>
  new Command('claude-code')
    .description('Real Claude Code under a tight limit and a quota outage: with `xargs -P`, and with Sluice.')
    .action(async (_options, command: Command) => {
      if (!claude || Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
        command.error('Use `npm run bench:claude`, which installs Claude Code and limits the network to loopback.');
      const rows: string[][] = [];
      for (const [outage, refusal] of Object.entries(REFUSALS)) rows.push(...(await compare(outage, refusal, signal)));
      console.log(`${TASKS} tasks of ${STEPS + 1} calls, ${AT_ONCE} at once, at ${LIMITS.requests} requests a minute.`);
      console.log(`The outage lasts ${OUTAGE.ms / 1000} s.\n`);
      console.log(
        table(['Outage', 'Run by', 'Finished', '429s', 'Calls in the outage', 'Paid twice', 'Seconds'], rows),
      );
    });
