import type { Effort, ServiceTier } from '../../jobs/settings.ts';
import type { Json } from '../json.ts';
import type { Endpoint, History, Metering, ModelRequest, Reply, Target } from '../types.ts';

/** Everything that differs between wire formats. */
export interface Dialect {
  /** The route, below the API's version. */
  route: string;
  /** Matches a base URL's path that needs no `/v1` added. */
  versionPattern: RegExp;
  /** Where the API lives on an Azure host. */
  azurePath: string;
  headers(endpoint: Endpoint): Record<string, string>;
  /** `hostname` decides on the fields that only some servers take. */
  body(request: ModelRequest, hostname: string): Json;
  /** The fields that ask for an effort, in a request with this output cap. */
  effort(effort: Effort, target: Target, cap: number): Json;
  /** Its name for a service tier, or undefined if it has no such tier. */
  serviceTier(tier: ServiceTier): string | undefined;
  /** Every field in which a request may cap its output, and the one to use where it has none. */
  outputCapFields: readonly string[];
  outputCapField(target: Target): string;
  /** A stream reports usage only if `stream_options` asks for it. */
  needsUsageOption: boolean;
  draft(): StreamAccumulator;
  history: History;
  /** An error as a response's body, and that body as an event of a stream. */
  errorBody(type: string, message: string): Json;
  errorEvent(body: string): string;
  /** Whether rate limits count cache reads, and reserve a request's whole output cap. */
  limitsCountCacheReads: boolean;
  limitsReserveOutputCap: boolean;
  /** What a cache write costs beside plain input, where its price is not known. */
  cacheWriteFactor: number;
}

/** One reply while it arrives. No method throws, whatever it is given. */
export interface StreamAccumulator {
  /** Takes the next event of a stream. */
  add(event: Json): void;
  /** Takes the whole body of a server that ignored `stream`. */
  load(body: Json): void;
  /** The terminal event has arrived. */
  readonly whole: boolean;
  /** An error envelope, where the dialect has its own way to report a failure after a 200. */
  readonly error?: Json | undefined;
  metering(): Metering | undefined;
  /** Meaningful only once the draft is whole. */
  reply(): Reply;
}
