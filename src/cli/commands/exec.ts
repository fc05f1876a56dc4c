import { once } from 'node:events';
import { constants } from 'node:os';
import { basename } from 'node:path';
import { isatty } from 'node:tty';
import type { Client } from '../../client/client.ts';
import { printable } from '../../client/format.ts';
import { step } from '../../client/next-steps/steps.ts';
import { GATEWAY_PATH, type NewClientKey } from '../../jobs/client-key.ts';
import { type ChildProcess, startProcess } from '../../process/start.ts';
import { printSteps } from '../format/next-steps.ts';

/** The key expires this long after `exec` is killed. An expired key can be renewed, so a late renewal does little harm. */
const TTL_SECONDS = 20;
const RENEW_MS = 4000;
/** A terminal sends these to the program itself, and a second Ctrl-C would end a program that the first only interrupts. */
const KEYBOARD_SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGQUIT'];
const SIGNALS: NodeJS.Signals[] = [...KEYBOARD_SIGNALS, 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'];

export interface ExecOptions {
  name?: string;
  provider?: string;
  budgetUsd?: number;
}

/** `sluice exec -- PROGRAM`: runs a program with a temporary client key. Returns the exit code that a shell would give. */
export async function exec(
  client: Client,
  daemonUrl: string,
  [program = '', ...args]: string[],
  { name = basename(program), provider, budgetUsd }: ExecOptions,
): Promise<number> {
  const input = { name, provider, budget_usd: budgetUsd, ttl_seconds: TTL_SECONDS };
  const { id, key } = await client<NewClientKey>('POST', '/v1/client-keys', input);
  // A failure is not printed, because the program owns the terminal. Its calls say what is wrong, and the key expires.
  const send = (method: string, action = ''): Promise<unknown> =>
    client(method, `/v1/client-keys/${id}${action}`, undefined, { timeoutMs: RENEW_MS }).catch(() => {});
  const renew = (): void => void send('POST', '/renew');
  const timer = setInterval(renew, RENEW_MS);
  try {
    return await run(program, args, variablesFor(daemonUrl + GATEWAY_PATH, key));
  } finally {
    clearInterval(timer);
    await send('DELETE');
    // A script that reads the program's output gets nothing else.
    if (process.stdout.isTTY) printSteps({ isData: true }, [step.limits('See today’s spending')]);
  }
}

const variablesFor = (url: string, key: string): NodeJS.ProcessEnv => ({
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: key,
  // Claude Code prefers this to a login, and uses it without asking first.
  ANTHROPIC_AUTH_TOKEN: key,
  // Anthropic's clients add `/v1` themselves, and OpenAI's do not.
  OPENAI_BASE_URL: `${url}/v1`,
  OPENAI_API_KEY: key,
});

async function run(program: string, args: string[], variables: NodeJS.ProcessEnv): Promise<number> {
  const started = startProcess(program, args, { env: { ...process.env, ...variables }, stdio: 'inherit' });
  const hasTerminal = [0, 1, 2].some((descriptor) => isatty(descriptor));
  for (const signal of SIGNALS) {
    const isForwarded = !hasTerminal || !KEYBOARD_SIGNALS.includes(signal);
    process.on(signal, () => void started.then((child) => isForwarded && child.kill(signal)).catch(() => {}));
  }

  let child: ChildProcess;
  try {
    child = await started;
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const cause = isMissing ? 'was not found. Check its name and PATH' : 'cannot be run. Check that it is executable';
    console.error(`sluice: "${printable(program)}" ${cause}.`);
    return isMissing ? 127 : 126;
  }
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}
