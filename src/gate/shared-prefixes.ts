import { hash } from 'node:crypto';
import type { Conversation } from '../jobs/conversation/conversation.ts';
import { memoizeWeak, sizeOfConversation } from '../jobs/conversation/encoded.ts';
import {
  commonLength,
  type JobText,
  MAX_PREFIXES,
  MIN_PREFIX_LENGTH,
  openingOf,
  preambleOf,
  prefixLengthOf,
} from '../jobs/conversation/shared-prefix.ts';
import { firstMessageParts } from '../providers/prompt-cache.ts';
import type { PrefixIndex } from '../store/gate/prefix-index.ts';

/** A system prompt this long holds a repository's guide or an agent's own prompt, and is a shared prefix by itself. */
const LONG_SYSTEM_PROMPT = 2048;

/** A start of a request that other jobs send too: the tools, the system prompt, and maybe part of the first message. */
export interface SharedPrefix {
  digest: string;
  bytes: number;
}

export const prefixDigest = (...texts: string[]): string => hash('sha256', texts.join('\0')).slice(0, 32);

/**
 * The lengths of the shared prefixes of a job's first message, in ascending order. The planner compared the job only
 * with those of its own submission, so this also looks among the jobs that started lately. Returns undefined for a job
 * that was not planned for sharing: a subagent, or a job that an earlier release stored.
 */
export async function findSharedPrefixes(index: PrefixIndex, id: string, spec: JobText): Promise<number[] | undefined> {
  const preamble = preambleOf(spec);
  if (!spec.shared_prefix_lengths && !preamble) return undefined;
  const { shared_prefix_lengths: planned = [] } = spec;
  const text = openingOf(spec);
  const found = text.length > MIN_PREFIX_LENGTH ? await findInIndex(index, id, text, planned) : [];
  const byPreference = new Set([...planned, ...found, ...(preamble ? [preamble.length] : [])]);
  return [...byPreference].slice(0, MAX_PREFIXES).sort((a, b) => a - b);
}

/** Records the planned prefixes for later jobs, and returns the lengths of the recorded ones that `text` starts with. */
async function findInIndex(index: PrefixIndex, job: string, text: string, planned: number[]): Promise<number[]> {
  const head = prefixDigest(text.slice(0, MIN_PREFIX_LENGTH));
  const prefixOf = (length: number) => ({ length, digest: prefixDigest(text.slice(0, length)) });
  const { prefixes, previousJob } = await index.record({ head, job, prefixes: planned.map(prefixOf) });
  const matches = prefixes.filter(({ length, digest }) => prefixOf(length).digest === digest);
  if (matches.length > 0 || !previousJob) return matches.map(({ length }) => length);

  // Jobs that are submitted one at a time have no planned prefix, so the second one is compared with the first.
  const previous = await index.specOf(previousJob);
  const length = previous ? prefixLengthOf(text, commonLength([text, openingOf(previous)])) : 0;
  if (length === 0) return [];
  await index.record({ head, job, prefixes: [prefixOf(length)] });
  return [length];
}

/**
 * A conversation's shared prefixes, shortest first, and the key that routes it to the server that has them. The key
 * covers as little as all of those prefixes have in common, because providers keep a separate cache for each key.
 */
export const sharingOf = memoizeWeak((conversation: Conversation): { prefixes: SharedPrefix[]; cacheKey?: string } => {
  const { system, tools, shared_prefix_lengths: lengths } = conversation;
  if (!lengths || (lengths.length === 0 && system.length < LONG_SYSTEM_PROMPT)) return { prefixes: [] };

  const base = {
    digest: prefixDigest(JSON.stringify(tools), system),
    bytes: sizeOfConversation({ system, tools, messages: [] }).bytes,
  };
  const parts = firstMessageParts(conversation).slice(0, -1);
  const prefixes = parts.map((_, i) => {
    const text = parts.slice(0, i + 1).join('');
    return { digest: prefixDigest(base.digest, text), bytes: base.bytes + Buffer.byteLength(JSON.stringify(text)) };
  });
  if (system.length >= LONG_SYSTEM_PROMPT) return { prefixes: [base, ...prefixes], cacheKey: base.digest };
  return { prefixes, cacheKey: parts[0] && prefixDigest(base.digest, parts[0].slice(0, MIN_PREFIX_LENGTH)) };
});
