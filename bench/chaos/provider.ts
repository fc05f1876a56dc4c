import { startSimulator } from '../../src/simulator/simulator.ts';
import type { Call, CallRecord, Fault, Simulator } from '../../src/simulator/types.ts';
import { reportedLines, scriptedReply, type TaskScript } from './model.ts';
import { startProxy } from './proxy.ts';
import { SeededRandom } from './random.ts';
import { Interceptors } from './wait.ts';
import { MAX_OUTPUT_TOKENS } from './workload.ts';

/** An entry of the simulator's ledger, plus the calling worker, the injected fault and the file contents reported. */
export interface SeenCall
  extends Pick<CallRecord, 'number' | 'task' | 'turn' | 'outcome' | 'tokens' | 'startedAt' | 'endedAt'>,
    Partial<ReturnType<typeof reportedLines>> {
  worker?: string;
  fault?: Fault;
}

/** The simulator, running each task's script. Each worker gets its own address, so that calls can be attributed. */
export class Provider {
  readonly scripts: Record<string, TaskScript> = {};
  /** Calls that are about to be answered. */
  readonly calls = new Interceptors<Call, Fault | undefined>();
  /** Calls that have just received their task's final reply. */
  readonly finalReplies = new Interceptors<Call>();
  /** Calls whose reply is about to get its headers. */
  readonly headers = new Interceptors<unknown, Record<string, string>>();
  hasQuota = true;
  /** How many calls were served without a fault. */
  faultFreeCalls = 0;
  #simulator!: Simulator;
  readonly #workers = new Map<string | undefined, string>();
  readonly #seen = new Map<number, Partial<SeenCall>>();

  static async start(key: string, seed: number): Promise<Provider> {
    const provider = new Provider();
    const latencyMs = ({ task = '', turn }: Call): number => new SeededRandom(seed, task, turn).between(100, 700);
    provider.#simulator = await startSimulator({
      key,
      now: Date.now,
      latencyMs,
      outputTokens: (call) => (provider.#scriptFor(call).role === 'endless' ? MAX_OUTPUT_TOKENS : 100),
      headers: (call) => provider.headers.offer(call)?.payload,
      fault: (call) => provider.#receive(call),
      script(call) {
        const said = scriptedReply(provider.#scriptFor(call), call);
        if (said.text) setTimeout(() => provider.finalReplies.offer(call), latencyMs(call));
        return said;
      },
    });
    return provider;
  }

  async urlFor(worker: string, host?: string): Promise<string> {
    const { address } = await startProxy({ host: '127.0.0.1', port: Number(new URL(this.#simulator.url).port) }, host);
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

  #scriptFor({ task = '' }: Call): TaskScript {
    const script = this.scripts[task];
    if (!script) throw new Error(`No script is registered for the task "${task}".`);
    return script;
  }

  #receive(call: Call): Fault | undefined {
    const fault = this.hasQuota ? this.calls.offer(call)?.payload : 'quota';
    this.#seen.set(call.number, { worker: this.#workers.get(call.headers.host), fault, ...reportedLines(call) });
    if (!fault) this.faultFreeCalls += 1;
    return fault;
  }
}
