import { sumBy } from '../../jobs/collections.ts';
import { sizeOfText } from '../../jobs/conversation/encoded.ts';
import type { CompletionResult } from '../caller.ts';
import type { GateRequest } from '../request.ts';
import type { WireRequest } from './wire-request.ts';

const MAX_THREADS = 64;

interface Thread {
  fingerprints: Set<string>;
  length: number;
  previous: GateRequest['previous'];
  wasTruncated: boolean;
}

/** One request, compared with the last of its thread. */
export interface Turn extends Pick<GateRequest, 'previous' | 'size'> {
  /** An earlier reply in the thread has hit its output cap. */
  wasTruncated: boolean;
  remember(result: Extract<CompletionResult, { kind: 'reply' }>): void;
}

const lengthOf = (texts: string[]): number => sumBy(texts, (text) => text.length);

/** Remembers the last call of a program's latest conversations, so that the gate can estimate the next from its count. */
export class Threads {
  readonly #threads = new Map<string | undefined, Thread>();
  readonly #fingerprintOf: (part: string) => string;

  /** By default the parts of a request are kept as they are, which is faster than hashing them. */
  constructor(fingerprintOf = (part: string): string => part) {
    this.#fingerprintOf = fingerprintOf;
  }

  get isEmpty(): boolean {
    return this.#threads.size === 0;
  }

  /** The previous call's token count is used for the estimate only if this request repeats most of that call. */
  turnOf(name: string | undefined, request: WireRequest): Turn {
    const thread = this.#threads.get(name);
    const parts = request.parts();
    const fingerprints = parts.map((part) => this.#fingerprintOf(part));
    const fresh = parts.filter((_, i) => !thread?.fingerprints.has(fingerprints[i] ?? ''));
    const length = lengthOf(parts);
    const continuesThread = thread && length - lengthOf(fresh) >= thread.length * 0.8;
    return {
      previous: continuesThread ? thread.previous : undefined,
      size: (onlyNew) => sizeOfText((onlyNew ? fresh : parts).join('')),
      wasTruncated: thread?.wasTruncated ?? false,
      remember: ({ route, tokens, reply }) =>
        this.#set(name, {
          fingerprints: new Set(fingerprints),
          length,
          previous: { route, tokens, at: Date.now() },
          wasTruncated: reply.stop === 'truncated' || (this.#threads.get(name)?.wasTruncated ?? false),
        }),
    };
  }

  #set(name: string | undefined, thread: Thread): void {
    this.#threads.delete(name);
    this.#threads.set(name, thread);
    const [oldest] = this.#threads.keys();
    if (this.#threads.size > MAX_THREADS) this.#threads.delete(oldest);
  }
}
