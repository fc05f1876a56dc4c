import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { asObject, asString, isObject, type Json, parseJson } from '../providers/json.ts';
import type { Calls } from './calls.ts';
import { type Ending, EndingTracker, isSynthetic, textOf } from './endings.ts';
import type { TranscriptFile } from './find-transcripts.ts';
import { forEachLine } from './lines.ts';

export type Span = [start: number, end: number];

/** What one file says of its agent. Times are in epoch milliseconds. */
export interface Transcript extends TranscriptFile {
  /**
   * Claude Code starts `internal` agents by itself, as for a side question or a compaction. A `copy` is a second file of
   * a subagent, as a resumed session may have.
   */
  kind: 'session' | 'subagent' | 'internal' | 'copy';
  hasParentHistory: boolean;
  /** The folder in which it worked. */
  cwd: string;
  /** A short name for its task. */
  title: string;
  /** The same for any two agents that got the same first message. */
  taskDigest: string | undefined;
  /** Its first message. To save memory, only a subagent that did not complete keeps it. */
  prompt: string;
  ending: Ending;
  /** When it was at work. An agent that was resumed has several. */
  spans: Span[];
  /** When a session's user stopped all its subagents. */
  killTimes: number[];
}

export interface SkippedLines {
  /** Not a JSON object, as when a crash cut it short. */
  torn_lines: number;
  huge_lines: number;
  /** Bookkeeping, and whatever else is not a message. */
  other_lines: number;
}

/** What the files that were read so far have in them. */
interface Seen {
  calls: Calls;
  /** The first file of each subagent, by `identityOf`. */
  subagents: Map<string, Transcript>;
  skipped: SkippedLines;
}

const INTERNAL_AGENT = /^a?(a?side_question|compact|prompt_suggestion)-/;
const TITLE_LENGTH = 120;

/** Reads what is known of an agent before its transcript is read. */
export function openTranscript(file: TranscriptFile): Transcript & { meta: Json } {
  const meta = file.agentId ? readMeta(file.path) : {};
  const isInternal = INTERNAL_AGENT.test(file.agentId ?? '');
  return {
    ...file,
    kind: isInternal ? 'internal' : file.agentId ? 'subagent' : 'session',
    hasParentHistory: isInternal || meta.isFork === true,
    cwd: '',
    title: asString(meta.description).slice(0, TITLE_LENGTH),
    taskDigest: undefined,
    prompt: '',
    ending: 'unfinished',
    spans: [],
    killTimes: [],
    meta,
  };
}

function readMeta(path: string): Json {
  try {
    return asObject(parseJson(readFileSync(path.replace(/\.jsonl$/, '.meta.json'), 'utf8')));
  } catch {
    return {};
  }
}

/** Fills in a transcript from its file, and adds to what has been seen. */
export async function readTranscript(
  transcript: Transcript & { meta: Json },
  { calls, subagents, skipped }: Seen,
): Promise<void> {
  const tracker = new EndingTracker();
  let [at, hasMessages] = [0, false];
  /** The first file of this agent, which gets the calls of all its files. */
  let original: Transcript = transcript;
  /** A fork's file starts with its parent's history. It is at work only from the message before its own first call. */
  let isInherited = transcript.hasParentHistory;

  function readLine(line: unknown): void {
    if (!isObject(line)) {
      skipped.torn_lines++;
      return;
    }
    at = Date.parse(asString(line.timestamp)) || at;
    if ((line.type === 'user' || line.type === 'assistant') && isObject(line.message)) readMessage(line);
    else if (line.subtype === 'agents_killed') transcript.killTimes.push(at);
    else skipped.other_lines++;
  }

  function readMessage(line: Json): void {
    if (!hasMessages) readFirstMessage(transcript, line);
    if (line.type === 'user' && line.isMeta !== true && !transcript.taskDigest) readTask(transcript, line);
    if (!hasMessages && transcript.kind === 'subagent') {
      const identity = identityOf(transcript, at);
      original = subagents.get(identity) ?? transcript;
      subagents.set(identity, original);
    }
    hasMessages = true;
    // Old versions wrote subagents' lines into their session's file.
    if (transcript.kind !== 'session' || line.isSidechain !== true) follow(line);
    if (line.type !== 'assistant' || isSynthetic(line)) return;
    if (calls.add(line, at, original).transcript === original) isInherited = false;
  }

  function follow(line: Json): void {
    if (isInherited && line.type === 'user') transcript.spans = [];
    const span = transcript.spans.at(-1);
    const isResumed = tracker.ending !== 'unfinished' && line.type === 'user' && textOf(asObject(line.message)) !== '';
    if (span && (!isResumed || at <= span[1])) span[1] = Math.max(span[1], at);
    else if (at > 0) transcript.spans.push([at, at]);
    tracker.read(line);
  }

  await forEachLine(transcript.path, (text) => {
    if (text === undefined) skipped.huge_lines++;
    else if (text.trim() !== '') readLine(parseJson(text.trim()));
  });

  const wasStopped = tracker.ending === 'unfinished' && transcript.meta.stoppedByUser === true;
  transcript.ending = wasStopped ? 'interrupted' : tracker.ending;
  // A file with no message says nothing of any agent.
  if (!hasMessages) transcript.kind = 'internal';
  if (transcript.ending === 'completed' || transcript.kind !== 'subagent') transcript.prompt = '';
  if (original !== transcript) mergeCopy(transcript, original);
}

/** All files of one subagent have the same name, and start with the same message at the same time. */
const identityOf = ({ path, taskDigest }: Transcript, start: number): string =>
  [basename(path), start, taskDigest].join();

/** The file that goes on longest says how the subagent ended. */
function mergeCopy(copy: Transcript, original: Transcript): void {
  const endOf = ({ spans }: Transcript): number => spans.at(-1)?.[1] ?? 0;
  const { spans, ending, prompt } = copy;
  if (endOf(copy) > endOf(original)) Object.assign(original, { spans, ending, prompt });
  Object.assign(copy, { kind: 'copy', prompt: '' });
}

function readFirstMessage(transcript: Transcript, line: Json): void {
  transcript.cwd = asString(line.cwd);
  // Old versions kept a subagent's file beside its session's, so only its lines name the session.
  if (transcript.session.startsWith('agent-')) transcript.session = asString(line.sessionId) || transcript.session;
  // A teammate's file is like a session's, but is in a team from its first line.
  if (line.teamName && transcript.kind === 'session') transcript.kind = 'subagent';
}

function readTask(transcript: Transcript, line: Json): void {
  const prompt = textOf(asObject(line.message)).trim();
  if (prompt === '') return;
  // Some versions start agents with this prompt to fill the cache.
  if (prompt === 'Warmup' && transcript.agentId) transcript.kind = 'internal';
  const words = prompt.replace(/\s+/g, ' ');
  transcript.prompt = prompt;
  transcript.taskDigest = hash('sha256', words, 'base64');
  // A plain slice would keep the whole prompt in memory.
  transcript.title ||= structuredClone(words.slice(0, TITLE_LENGTH));
}
