import type { Effort, ServiceTier } from '../../jobs/fields/settings.ts';
import type { Json } from '../json.ts';
import type { Endpoint, History, Metering, ModelRequest, Reply, Target } from '../types.ts';

/** Everything that differs between wire formats. */
export interface Dialect {
  /** The endpoint's path, below the API's version. */
  endpointPath: string;
  /** Matches a base URL's path that needs no `/v1` added. */
  versionPattern: RegExp;
  /** Where the API lives on an Azure host. */
  azurePath: string;
  headers(endpoint: Endpoint): Record<string, string>;
  /** `hostname` decides the fields that only some servers accept. */
  body(request: ModelRequest, hostname: string): Json;
  /** The fields that ask for an effort, in a request with this output cap. */
  effort(effort: Effort, target: Target, cap: number): Json;
  /** The format's name for a service tier, or undefined if it has no such tier. */
  serviceTier(tier: ServiceTier): string | undefined;
  /** Every field in which a request may cap its output, and the one to use where it has none. */
  outputCapFields: readonly string[];
  outputCapField(target: Target): string;
  /** A stream reports usage only if `stream_options` asks for it. */
  needsUsageOption: boolean;
  createAccumulator(): StreamAccumulator;
  history: History;
  /** An error as a response's body, and that body as an event of a stream. */
  errorBody(type: string, message: string): Json;
  errorEvent(body: string): string;
  /** Whether rate limits count cache reads, and reserve a request's whole output cap. */
  limitsCountCacheReads: boolean;
  limitsReserveOutputCap: boolean;
  /** The price of a cache write as a multiple of the input price, for a model with no known cache price. */
  cacheWriteFactor: number;
}

/** Assembles one reply from the events of a stream. No method throws, whatever its input. */
export interface StreamAccumulator {
  /** Takes the next event of a stream. */
  add(event: Json): void;
  /** Whether an event shows that the model has read the request. Headers do not, because gateways send them early. */
  showsInputRead(event: Json): boolean;
  /** Takes the whole body of a server that ignored `stream`. */
  load(body: Json): void;
  /** The terminal event has arrived. */
  readonly isDone: boolean;
  /** An error envelope, where the dialect has its own way to report a failure after a 200. */
  readonly error?: Json | undefined;
  metering(): Metering | undefined;
  /** Valid only once `isDone` is true. */
  reply(): Reply;
}
