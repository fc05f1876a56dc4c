import type { Json } from './json.ts';
import type { Endpoint, History, Metering, ModelRequest, Reply } from './types.ts';

/** Everything that differs between wire formats. */
export interface Dialect {
  /** The route, below the API's version. */
  route: string;
  headers(endpoint: Endpoint): Record<string, string>;
  /** `hostname` decides on the fields that only some servers take. */
  body(request: ModelRequest, hostname: string): Json;
  draft(): Draft;
  history: History;
}

/** One reply while it arrives. No method throws, whatever it is given. */
export interface Draft {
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
