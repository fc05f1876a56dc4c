const KiB = 1024;
const MiB = 1024 * KiB;

/** The largest input of each kind. docs/api.md lists them. */
export const LIMITS = {
  bodyBytes: 128 * MiB,
  jobsPerBatch: 200_000,
  /** The JSON of a submission's jobs, with `defaults` and placeholders filled in. Planning holds it all in memory. */
  batchBytes: 256 * MiB,
  /** A dry run's answer is a second copy of its jobs. */
  dryRunBytes: 128 * MiB,
  dependenciesPerBatch: 5_000_000,
  jobIdsPerRetry: 10_000,
  /** About a million tokens. */
  promptLength: 4_000_000,
  /** Linux accepts no single argument or variable above 128 KiB, and a character may need three bytes. */
  commandLength: 32 * KiB,
  nameLength: 1024,
  pathLength: 4096,
  envVariables: 256,
  metadataBytes: 64 * KiB,
  metadataDepth: 32,
  /** The largest absolute value. Twice the range must fit in BullMQ's 21 bits. */
  priority: 100_000,
  /** Node's timers overflow after 24 days. */
  seconds: 14 * 24 * 3600,
  fallbacks: 16,
  escalations: 16,
  attachments: 100,
  reviewPromptLength: 100_000,
  scopeEntries: 5000,
  setupInputs: 100,
  locks: 64,
  templates: 1000,
  stage: 1_000_000,
  /** Money is counted in whole billionths of a dollar, and a double holds whole numbers exactly up to 9e15. */
  usd: 9_000_000,
  tokens: 1e13,
  outputTokens: 10_000_000,
  errorLength: 4000,
  searchLength: 1024,
} as const;

/** V8 takes two bytes for every character of a text that has one wide character. */
export const bytesInMemory = (text: string): number => text.length * (Buffer.byteLength(text) > text.length ? 2 : 1);

export const isDeeperThan = (depth: number, value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth === 0 || Object.values(value).some((inner) => isDeeperThan(depth - 1, inner)));
