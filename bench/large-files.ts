import { Command } from 'commander';
import { steps, use } from '../src/simulator/script.ts';
import type { ScriptedReply } from '../src/simulator/types.ts';
import { table } from './figures.ts';
import { withRepo } from './repo.ts';
import { AMPLE_LIMITS, type Rig, withRig, withSimulator } from './rig.ts';

const TURN_MS = 50;
const FILES: [string, string][] = [
  ['.gitignore', 'build\n'],
  ['.gitattributes', '* text=auto\n'],
  ['log.txt', 'one line\n'],
];

const bash = (command: string): ScriptedReply => use('bash', { command, timeout_seconds: 600 });
const random = (megabytes: number): string => `head -c ${megabytes}000000 /dev/urandom`;
const code = (megabytes: number): string =>
  `seq 9999999 | sed "s/.*/test('adds &', () => expect(add(&, 0)).toBe(&));/" | head -c ${megabytes}000000`;

/** What the job with the large files does, and its other fields. The snapshot limit is 64 MB. */
const CASES: [name: string, calls: ScriptedReply[], fields?: object][] = [
  ['Nothing', [bash('echo > small')]],
  ['Adds a file of 80 MB', [bash(`${random(80)} > new.bin`)]],
  ['Grows a tracked file by 80 MB', [bash(`${random(80)} >> log.txt`)]],
  ['Adds 80 files of 1 MB', [bash(`${random(80)} | split -b 1000000`)]],
  ['Lands a file of 55 MB', [bash(`${random(55)} > new.bin`)]],
  ['Commits a file of 80 MB', [bash(`${random(80)} > new.bin; git add new.bin; git commit -qm Add`)]],
  ['Adds 80 MB out of scope', [bash(`${random(80)} > new.bin; echo > small`)], { scope: ['small'] }],
  ['Lands 12 MB of tests in 120 files', [bash(`${code(12)} | split -C 100000 --additional-suffix=.test.js`)]],
  [
    'Reads and searches 140 MB of ignored text',
    [
      bash(`mkdir build; cd build; ${code(80)} > all; ${code(60)} | split -C 4000000; echo > ../small`),
      use('read_file', { path: 'build/all', start_line: 1_000_000 }),
      use('grep', { pattern: 'missing', path: 'build' }),
      bash('cat build/all'),
    ],
  ],
];

/** Runs one case, and returns how its job ended. */
async function runCase(rig: Rig, repo: string, at: number): Promise<string> {
  const batch = await rig.run({ repo, jobs: [{ prompt: `TASK:${at}`, max_attempts: 1, ...CASES[at]?.[2] }] });
  return batch.last_error?.reason ?? batch.state;
}

async function measure(repo: string, signal: AbortSignal): Promise<void> {
  let [lastTurnAt, longestMs] = [0, 0];
  const script: ReturnType<typeof steps> = (request) => {
    const calls = CASES[Number(request.task)]?.[1];
    if (calls) return steps(...calls)(request);
    longestMs = Math.max(longestMs, performance.now() - lastTurnAt);
    lastTurnAt = performance.now();
    return use('report_progress', { completed_steps: [], next_action: `${request.turn}` });
  };
  await withSimulator({ script, latencyMs: () => TURN_MS, promptCache: false }, (simulator) =>
    withRig(simulator, { maxConcurrent: 2, provider: AMPLE_LIMITS, signal }, async (rig) => {
      const rows: string[][] = [];
      for (const [at, [name]] of CASES.entries()) {
        lastTurnAt = 0;
        const other = await rig.client<{ id: string }>('POST', '/v1/batches', {
          jobs: [{ prompt: 'TASK:other', max_turns: 2000 }],
        });
        await rig.until(() => lastTurnAt > 0);
        longestMs = 0;
        const ending = await runCase(rig, repo, at);
        // A turn that is being held up must end to be counted.
        const endedAt = performance.now();
        await rig.until(() => lastTurnAt > endedAt);
        rows.push([name, ending, (longestMs / 1000).toFixed(2)]);
        await rig.client('POST', `/v1/batches/${other.id}/cancel`);
        await rig.until(async () => (await rig.jobsOf(other.id)).every(({ state }) => state === 'cancelled'));
      }
      console.log(table(['One job', 'It ends as', "Another job's longest turn, s"], rows));
    }),
  );
}

export const largeFiles = (signal: AbortSignal): Command =>
  new Command('large-files')
    .description(
      `How long one job's large files hold up another job on the same worker, whose turns take ${TURN_MS} ms.`,
    )
    .action(() => withRepo(FILES, ({ path }) => measure(path, signal)));
