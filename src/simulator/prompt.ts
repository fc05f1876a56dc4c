import { hash } from 'node:crypto';
import type { CallSummary } from './types.ts';

/** One block of what the model reads. Every dialect's request flattens to a list of these. */
export type Block = {
  role: 'system' | 'user' | 'assistant';
  text: string;
  /** Its path in the request, for error messages. */
  at: string;
  /** The request asks for the prefix that ends here to be cached for this long. */
  cacheForMs?: number | undefined;
  /** It has OpenAI's `prompt_cache_breakpoint`. */
  isBreakpoint?: boolean;
} & (
  | { kind: 'text' | 'other' }
  | { kind: 'tool'; name: string }
  | { kind: 'thinking'; signature: string | undefined }
  | { kind: 'call'; id: string }
  | { kind: 'result'; id: string; isError: boolean }
);

export interface ModelRequest {
  model: string;
  stream: boolean;
  maxOutputTokens: number | undefined;
  /** OpenAI keeps a separate cache for each `prompt_cache_key`. */
  cacheKey?: string | undefined;
  /** In the order that providers cache them: tools, system, messages. */
  blocks: Block[];
}

/** Everything up to the end of a block. */
export interface Prefix {
  digest: string;
  tokens: number;
  cacheForMs: number | undefined;
}

/**
 * Consecutive blocks from the assistant, or from the user. Providers join adjacent messages of one role in the same
 * way.
 */
export interface Turn {
  fromAssistant: boolean;
  blocks: Block[];
  /** The digest of everything before it. */
  after: string;
}

export interface Prompt extends ModelRequest {
  prefixes: Prefix[];
  turns: Turn[];
  digest: string;
  tokens: number;
}

/** Nothing here is a secret, so the hash is chosen for speed. */
export const promptDigest = (...texts: string[]): string => hash('sha1', texts.join('\0'));

/**
 * Counts tokens and computes digests in one pass. A digest covers what the model reads and not how it was encoded, so
 * neither a moved cache breakpoint nor a string rewritten as one text block changes it.
 */
export function analyse(request: ModelRequest, countTokens: (text: string) => number): Prompt {
  const prefixes: Prefix[] = [];
  const turns: Turn[] = [];
  let digest = '';
  let tokens = 0;
  for (const block of request.blocks) {
    if (block.role !== 'system' || turns.length > 0) addToTurn(turns, block, digest);
    const failed = block.kind === 'result' && block.isError;
    digest = promptDigest(digest, block.role, block.kind, 'id' in block ? block.id : '', String(failed), block.text);
    tokens += countTokens(block.text);
    prefixes.push({ digest, tokens, cacheForMs: block.cacheForMs });
  }
  return { ...request, prefixes, turns, digest, tokens };
}

function addToTurn(turns: Turn[], block: Block, after: string): void {
  const fromAssistant = block.role === 'assistant';
  const last = turns.at(-1);
  if (last?.fromAssistant === fromAssistant) last.blocks.push(block);
  else turns.push({ fromAssistant, blocks: [block], after });
}

export const ofKind = <Kind extends Block['kind']>(blocks: Block[], kind: Kind): (Block & { kind: Kind })[] =>
  blocks.filter((block): block is Block & { kind: Kind } => block.kind === kind);

export const textOf = (blocks: Block[], separator = '\n'): string => blocks.map(({ text }) => text).join(separator);

export function summarise(prompt: Prompt): Omit<CallSummary, 'number' | 'api'> {
  const last = prompt.turns.at(-1);
  const input = last && !last.fromAssistant ? last.blocks.filter(({ role }) => role === 'user') : [];
  return {
    model: prompt.model,
    task: findTask(prompt.blocks),
    turn: prompt.turns.filter((turn) => turn.fromAssistant).length,
    system: textOf(ofKind(prompt.blocks, 'text').filter(({ role }) => role === 'system')),
    tools: ofKind(prompt.blocks, 'tool').map(({ name }) => name),
    lastInput: textOf(input.filter(({ kind }) => kind !== 'other')),
    results: ofKind(input, 'result').map(({ text, isError }) => ({ content: text, isError })),
    maxOutputTokens: prompt.maxOutputTokens,
  };
}

function findTask(blocks: Block[]): string | undefined {
  for (const { role, kind, text } of blocks) {
    const name = role === 'user' && kind === 'text' && /TASK:([\w.-]+)/.exec(text)?.[1];
    if (name) return name;
  }
  return undefined;
}

/**
 * Identifies a conversation by the user's first turn. A summary therefore starts a new conversation, and a restart
 * under a regenerated system prompt does not.
 */
export const conversationOf = (prompt: Prompt): string => promptDigest(textOf(prompt.turns[0]?.blocks ?? []));
