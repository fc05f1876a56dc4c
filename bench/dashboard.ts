import { Command } from 'commander';
import type { Page } from 'playwright-core';
import type { SignInCode } from '../src/api/sign-in.ts';
import { signInLink } from '../src/cli/format/sign-in-link.ts';
import type { Batch } from '../src/jobs/job.ts';
import { steps } from '../src/simulator/script.ts';
import { launchChromium } from '../test/web/chromium.ts';
import { count } from './arguments.ts';
import { median, millisecondsFor, whole } from './figures.ts';
import { AMPLE_LIMITS, withRig, withSimulator } from './rig.ts';

const [SLOTS, LATENCY_MS] = [20, 1000];
const FRAMES = 600;
const WATCH_MS = 10_000;

/** Runs in the page. Scrolls five rows a frame, like a fast flick, and returns the duration of each frame. */
const SCROLL = `(async () => {
  const rows = document.querySelector('.timeline-rows');
  rows.scrollIntoView();
  const times = [await new Promise(requestAnimationFrame)];
  while (times.length <= ${FRAMES}) {
    rows.scrollTop += 120;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, at) => time - times[at]);
})()`;

async function measurePage(page: Page, link: string, jobs: number): Promise<void> {
  const openMs = await millisecondsFor(() =>
    page.goto(link).then(() => page.getByText(`All ${whole(jobs)} jobs`).waitFor()),
  );
  console.log(`The timeline of ${whole(jobs)} jobs opened in ${whole(openMs)} ms.`);

  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const cpuMs = async (): Promise<number> =>
    1000 *
    Number((await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration')?.value);

  const beforeScrolling = await cpuMs();
  const frames = await page.evaluate<number[]>(SCROLL);
  const beforeWatching = await cpuMs();
  const slow = frames.toSorted((a, b) => a - b)[Math.floor(0.95 * FRAMES)];
  console.log(
    `Scrolling: the median frame took ${median(frames).toFixed(1)} ms, and the 95th percentile ${slow?.toFixed(1)} ms.`,
  );
  console.log(`The main thread used ${((beforeWatching - beforeScrolling) / FRAMES).toFixed(1)} ms of CPU a frame.`);

  let bytes = 0;
  await devtools.on('Network.dataReceived', ({ dataLength }) => (bytes += dataLength)).send('Network.enable');
  await page.waitForTimeout(WATCH_MS);
  const share = ((await cpuMs()) - beforeWatching) / WATCH_MS;
  console.log(
    `Watching: it read ${whole(bytes / WATCH_MS)} kB a second, and the main thread used ${whole(100 * share)}% of a core.`,
  );
}

async function measure({ jobs }: { jobs: number }, signal: AbortSignal): Promise<void> {
  const browser = await launchChromium();
  await withSimulator({ script: steps(), latencyMs: () => LATENCY_MS }, (simulator) =>
    withRig(simulator, { maxConcurrent: SLOTS, provider: AMPLE_LIMITS, signal }, async ({ url, client }) => {
      const batch = {
        jobs: Array.from({ length: jobs }, (_, job) => ({ key: `src/${job}.ts`, prompt: `TASK:${job}` })),
      };
      const { id } = await client<Batch>('POST', '/v1/batches', batch);
      const link = signInLink(`${url}/batches/${id}`, await client<SignInCode>('POST', '/v1/sign-in-codes'));
      await measurePage(await browser.newPage({ viewport: { width: 1280, height: 900 } }), link, jobs);
    }),
  ).finally(() => browser.close());
}

export const dashboard = (signal: AbortSignal): Command =>
  new Command('dashboard')
    .description(`The dashboard in Chromium, on a large batch that runs ${SLOTS} jobs at a time.`)
    .option('--jobs <count>', 'in the batch, from 4,000 to 50,000', count, 10_000)
    .action((options: { jobs: number }) => measure(options, signal));
