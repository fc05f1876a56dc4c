import { AttemptEnded } from '../../jobs/outcome.ts';
import type { RunnerContext } from '../runner.ts';
import type { SessionCheckpointer } from './checkpointer.ts';
import { Cli } from './cli.ts';
import { saveFinishedRun } from './finish.ts';
import { locateLogin } from './login.ts';
import { UsageMonitor } from './usage-monitor.ts';

/** Claude Code's default of 10 retries would hold a slot for minutes while the provider is down. */
const MAX_RETRIES = '4';
const OVERLOADED = 529;
const OVERLOAD_WAIT_MS = 15_000;

/**
 * Runs Claude Code once on the user's own login. Its calls bypass the gateway, so Sluice knows only what it reports.
 */
export async function runOnOwnLogin(context: RunnerContext, checkpointer: SessionCheckpointer): Promise<void> {
  const { gate, caller, lazyWorkspace, spec } = context;
  const account = await gate.enterOwnLogin(caller);
  let cli: Cli | undefined;
  try {
    // Withhold provider keys. They must stay in the worker, and Claude Code would use one instead of the subscription.
    const workerEnv = Object.entries(process.env).filter(([, value = '']) => context.redact(value) === value);
    const login = await locateLogin(
      { ...Object.fromEntries(workerEnv), ...spec.env },
      (await lazyWorkspace.open()).shell,
    );
    const redact = (text: string) => context.redact(login.redact(text));
    cli = await Cli.prepare(context, checkpointer, redact, login.sessions);
    const monitor = new UsageMonitor({ context, account, checkpointer, file: cli.file, redact });
    const exit = await cli
      .run({
        // Load only the user's settings, which the login may need. A repository's could send the login to another host.
        args: ['--setting-sources', 'user', '--include-partial-messages', '--forward-subagent-text'],
        env: {
          ...(!login.sessions && { CLAUDE_CONFIG_DIR: cli.privateConfig }),
          ...login.env,
          CLAUDE_CODE_MAX_RETRIES: MAX_RETRIES,
        },
        expose: login.expose,
        signal: AbortSignal.any([caller.abortSignal, monitor.signal]),
        onStart: (message) => monitor.start(message),
        onEvent: (event) => monitor.handleEvent(event),
        onTurn: (turn) => monitor.afterTools(turn),
      })
      .finally(() => monitor.close());
    monitor.signal.throwIfAborted();
    if (exit.result?.api_error_status === OVERLOADED) {
      const wait = { on: 'provider', detail: 'The provider is overloaded.', forMs: OVERLOAD_WAIT_MS } as const;
      throw new AttemptEnded({ kind: 'wait', wait });
    }
    await saveFinishedRun(context, checkpointer, cli, exit, redact);
  } finally {
    await Promise.all([account.close(), cli?.file.remove()]);
  }
}
