import { createRequire } from 'node:module';
import { pino } from 'pino';
import { onTestFailed, onTestFinished } from 'vitest';
import { readEnvironment } from '../../src/config/environment.ts';
import { inPackage } from '../../src/config/package.ts';
import { newId } from '../../src/jobs/ids.ts';

/** Loads a module of the build, which is several times faster than having Vitest transform its source. */
const built = (name) => createRequire(import.meta.url)(inPackage(`dist/bin/${name}.js`));

/** How long the jobs that a test leaves running get to stop. */
const TEARDOWN_GRACE_MS = 1000;

/** Runs what `sluice serve --workers N` runs, in this process, until `stop` or the end of the current test. */
export async function serveInProcess(variables, cwd, workerCount) {
  const { log, stderr } = captureLog('serve');
  let requestStop, onReady;
  const stopped = new Promise((resolve) => (requestStop = resolve));
  const ready = new Promise((resolve) => (onReady = resolve));
  const running = built('daemon').runDaemon(environmentOf(variables, cwd), { workers: 0, stopped, onReady, log });
  const { setup, url, signInCode } = await Promise.race([ready, running]);
  const stopDaemon = () => (requestStop(), running);
  onTestFinished(stopDaemon);
  const stopWorkers = await Promise.all(Array.from({ length: workerCount }, () => openWorker({ ...setup, log })));

  return {
    url,
    signInCode,
    stderr,
    stop: () => Promise.all(stopWorkers.map((stop) => stop())).then(stopDaemon),
  };
}

/** Runs what `sluice worker` runs, in this process, until `stop` or the end of the current test. */
export async function workerInProcess(variables, cwd) {
  const { log, stderr } = captureLog('worker');
  const setup = built('setup').loadSetup(environmentOf(variables, cwd));
  return { stderr, stop: await openWorker({ ...setup, log }) };
}

const environmentOf = (variables, cwd) => readEnvironment({ PATH: process.env.PATH, ...variables }, cwd);

/** Returns a function that stops the worker as SIGTERM does. */
async function openWorker(setup) {
  const worker = await built('worker').openWorker(setup, newId('worker'));
  let stopped;
  const stop = (graceMs) => (stopped ??= worker.stop(graceMs));
  onTestFinished(() => stop(TEARDOWN_GRACE_MS));
  return () => stop(setup.config.shutdown_grace_seconds * 1000);
}

/** The log is not redacted, so a test of what the log hides needs a real process. */
function captureLog(name) {
  let text = '';
  onTestFailed(() => console.error(`${name}:\n${text.slice(-3000)}`));
  return { log: pino({}, { write: (line) => void (text += line) }), stderr: () => text };
}
