import { startSimulator } from '../../src/simulator/simulator.ts';
import type { Call, CallRecord, Fault, Simulator } from '../../src/simulator/types.ts';
import { Dice } from './dice.ts';
import { answer, type Part, recall } from './model.ts';
import { startRelay } from './relay.ts';
import { Traps } from './wait.ts';
import { MAX_OUTPUT_TOKENS } from './workload.ts';

/** A line of the simulator's ledger, with what else the provider saw of the call. */
export interface SeenCall
  extends Pick<CallRecord, 'number' | 'task' | 'turn' | 'outcome' | 'tokens' | 'startedAt' | 'endedAt'>,
    Partial<ReturnType<typeof recall>> {
  worker?: string;
  fault?: Fault;
}

/** The simulator, playing each task's part. It has an address for each worker, so that it knows who calls. */
export class Provider {
  readonly parts: Record<string, Part> = {};
  /** Calls that are about to be answered. */
  readonly calls = new Traps<Call, Fault | undefined>();
  /** Calls that have just been given their task's last words. */
  readonly outputTail = new Traps<Call>();
  hasQuota = true;
  /** How many calls have been let through unharmed. */
  spared = 0;
  #simulator!: Simulator;
  readonly #workers = new Map<string | undefined, string>();
  readonly #seen = new Map<number, Partial<SeenCall>>();

  static async start(key: string, seed: number): Promise<Provider> {
    const provider = new Provider();
    const latencyMs = ({ task = '', turn }: Call): number => new Dice(seed, task, turn).between(100, 700);
    provider.#simulator = await startSimulator({
      key,
      now: Date.now,
      latencyMs,
      outputTokens: (call) => (provider.#partIn(call).role === 'endless' ? MAX_OUTPUT_TOKENS : 100),
      fault: (call) => provider.#receive(call),
      script(call) {
        const said = answer(provider.#partIn(call), call);
        if (said.text) setTimeout(() => provider.outputTail.pass(call), latencyMs(call));
        return said;
      },
    });
    return provider;
  }

  async urlFor(worker: string, host?: string): Promise<string> {
    const { address } = await startRelay({ host: '127.0.0.1', port: Number(new URL(this.#simulator.url).port) }, host);
    this.#workers.set(address, worker);
    return `http://${address}`;
  }

  isCalledBy(worker: string): boolean {
    return this.#simulator.calls.some(({ number, endedAt }) => !endedAt && this.#seen.get(number)?.worker === worker);
  }

  ledger(): SeenCall[] {
    return this.#simulator.calls.map(({ number, task, turn, outcome, tokens, startedAt, endedAt }) => {
      return { number, task, turn, outcome, tokens, startedAt, endedAt, ...this.#seen.get(number) };
    });
  }

  #partIn({ task = '' }: Call): Part {
    const part = this.parts[task];
    if (!part) throw new Error(`Nobody ordered the task "${task}".`);
    return part;
  }

  #receive(call: Call): Fault | undefined {
    const fault = this.hasQuota ? this.calls.pass(call)?.bait : 'quota';
    this.#seen.set(call.number, { worker: this.#workers.get(call.headers.host), fault, ...recall(call) });
    if (!fault) this.spared += 1;
    return fault;
  }
}
