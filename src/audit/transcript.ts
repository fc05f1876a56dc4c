import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { asObject, asString, isObject, type Json, parseJson } from '../providers/json.ts';
import type { Calls } from './calls.ts';
import { type Ending, EndingTracker, isSynthetic, textOf } from './endings.ts';
import type { TranscriptFile } from './find-transcripts.ts';
import { forEachLine } from './lines.ts';

export type Span = [start: number, end: number];

/** What one file says of its agent. Times are in epoch milliseconds. */
export interface Transcript extends TranscriptFile {
  /** Claude Code starts `internal` agents by itself, as for a side question or a compaction. */
  kind: 'session' | 'subagent' | 'internal';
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
  /** Whether it is another copy of a subagent's file, as a resumed session may have. */
  isCopy: boolean;
}

export interface SkippedLines {
  /** Not a JSON object, as when a crash cut it short. */
  torn_lines: number;
  huge_lines: number;
  /** Bookkeeping, and whatever else is not a message. */
  other_lines: number;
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
    isCopy: false,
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

/** Fills in a transcript from its file, and adds its calls to `calls`. */
export async function readTranscript(
  transcript: Transcript & { meta: Json },
  calls: Calls,
  skipped: SkippedLines,
): Promise<void> {
  const tracker = new EndingTracker();
  let [at, hasMessages] = [0, false];
  /** Another file of the same subagent. Whichever of the two stops earlier is the copy. */
  let twin: Transcript | undefined;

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
    hasMessages = true;
    if (line.type === 'user' && line.isMeta !== true && !transcript.taskDigest) readTask(transcript, line);
    // Old versions wrote subagents' lines into their session's file.
    if (transcript.kind !== 'session' || line.isSidechain !== true) follow(line);
    if (line.type !== 'assistant' || isSynthetic(line)) return;
    const owner = calls.add(line, at, transcript).transcript;
    if (owner !== transcript && owner.agentId && owner.agentId === transcript.agentId) twin = owner;
    if (twin) [transcript.isCopy, twin.isCopy] = [owner === twin, owner !== twin];
  }

  function follow(line: Json): void {
    const span = transcript.spans.at(-1);
    const isResumed = tracker.ending !== 'unfinished' && line.type === 'user' && textOf(asObject(line.message)) !== '';
    if (span && !isResumed) span[1] = Math.max(span[1], at);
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
  transcript.taskDigest = createHash('sha256').update(words).digest('base64');
  // A plain slice would keep the whole prompt in memory.
  transcript.title ||= structuredClone(words.slice(0, TITLE_LENGTH));
}
