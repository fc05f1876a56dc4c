import { groupBy } from '../jobs/collections.ts';
import { type Call, Calls } from './calls.ts';
import { listPricer } from './cost.ts';
import { findTranscripts } from './find-transcripts.ts';
import { judgeSubagents, type Subagent } from './subagents.ts';
import { Tally, type Totals } from './totals.ts';
import { openTranscript, readTranscript, type SkippedLines, type Transcript } from './transcript.ts';

export interface AuditFilter {
  /** In epoch milliseconds. */
  since?: number;
  /** Keeps the projects whose name holds this text. */
  project?: string;
}

export type Row = { name: string } & Totals;

/** What `sluice audit --json` prints. */
export interface AuditReport extends Totals {
  folders: string[];
  since: string | null;
  files: number;
  skipped: SkippedLines & { unreadable_files: number };
  projects: Row[];
  sessions: Row[];
  days: Row[];
  most_read_files: { path: string; reads: number; agents: number }[];
  advice: { max_concurrent: number; unfinished_tasks: number };
}

export interface Audit {
  report: AuditReport;
  subagents: Subagent[];
}

const MOST_READ_FILES = 20;

/** Reads Claude Code's transcripts, and changes nothing. */
export async function runAudit(folders: string[], filter: AuditFilter, now: number): Promise<Audit> {
  const skipped = { torn_lines: 0, huge_lines: 0, other_lines: 0, unreadable_files: 0 };
  const onUnreadable = (): void => {
    skipped.unreadable_files++;
  };
  const rank = ({ kind, hasParentHistory }: Transcript): number =>
    Number(kind !== 'session') + Number(hasParentHistory);
  const transcripts = findTranscripts(folders, onUnreadable)
    .map(openTranscript)
    .sort((a, b) => rank(a) - rank(b));
  const calls = new Calls();
  const seen = { calls, skipped, subagents: new Map<string, Transcript>() };
  for (const transcript of transcripts) await readTranscript(transcript, seen).catch(onUnreadable);
  nameProjects(transcripts);

  // The filter comes last, because a repeat is known by a subagent that the filter may leave out.
  const { since = 0, project = '' } = filter;
  const isWanted = (transcript: Transcript, at: number): boolean => at >= since && transcript.project.includes(project);
  const subagents = judgeSubagents(transcripts, calls.all(), now).filter((it) => isWanted(it.transcript, it.start));
  const wantedCalls = [...calls.all()].filter(({ transcript, at }) => isWanted(transcript, at));
  const figures = addUp(subagents, wantedCalls);
  const report = {
    ...figures,
    most_read_files: mostReadFiles(wantedCalls),
    advice: adviceFor(subagents, figures.peak_concurrency),
    folders,
    since: since ? new Date(since).toISOString() : null,
    files: transcripts.length,
    skipped,
  };
  return { report, subagents };
}

/** A project's folder is named after its working directory, with dashes for all punctuation. This restores the path. */
function nameProjects(transcripts: Transcript[]): void {
  const paths = new Map(transcripts.map(({ cwd }) => [cwd.replace(/[^a-zA-Z0-9]/g, '-'), cwd]));
  for (const transcript of transcripts) transcript.project = paths.get(transcript.project) ?? transcript.project;
}

/** The day in this machine's time zone. */
function dayOf(at: number): string {
  return at > 0 ? new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10) : 'unknown';
}

function addUp(subagents: Subagent[], calls: Call[]): Totals & Pick<AuditReport, 'projects' | 'sessions' | 'days'> {
  const all = new Tally();
  const [projects, sessions, days] = [new Map<string, Tally>(), new Map<string, Tally>(), new Map<string, Tally>()];
  const tallyIn = (tallies: Map<string, Tally>, name: string): Tally => {
    const tally = tallies.get(name) ?? new Tally();
    tallies.set(name, tally);
    return tally;
  };
  const talliesOf = ({ project, session }: Transcript, at: number): Tally[] => [
    all,
    tallyIn(projects, project),
    tallyIn(sessions, session),
    tallyIn(days, dayOf(at)),
  ];

  for (const subagent of subagents)
    for (const tally of talliesOf(subagent.transcript, subagent.start)) tally.subagents.push(subagent);
  const cutOff = new Set(subagents.flatMap(({ outcome, transcript }) => (outcome === 'cut_off' ? transcript : [])));
  const priceOf = listPricer();
  for (const call of calls) {
    const nanoUsd = priceOf(call);
    for (const tally of talliesOf(call.transcript, call.at)) tally.addCall(call, nanoUsd, cutOff.has(call.transcript));
  }

  const rows = (tallies: Map<string, Tally>): Row[] =>
    [...tallies].map(([name, tally]) => ({ name, ...tally.totals() }));
  const byWaste = (a: Row, b: Row): number => b.tokens.wasted - a.tokens.wasted || b.tokens.total - a.tokens.total;
  return {
    ...all.totals(),
    projects: rows(projects).sort(byWaste),
    sessions: rows(sessions).sort(byWaste),
    days: rows(days).sort((a, b) => a.name.localeCompare(b.name)),
  };
}

function mostReadFiles(calls: Call[]): AuditReport['most_read_files'] {
  const reads = calls.flatMap(({ reads, transcript }) => reads.map((path) => ({ path, transcript })));
  return [...groupBy(reads, ({ path }) => path)]
    .filter(([, { length }]) => length > 1)
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MOST_READ_FILES)
    .map(([path, all]) => ({ path, reads: all.length, agents: new Set(all.map((read) => read.transcript)).size }));
}

/** The logs do not say what the limit is. So the advice is half the peak if a limit cut anything off, and else the peak. */
function adviceFor(subagents: Subagent[], peak: number): AuditReport['advice'] {
  const wasLimited = subagents.some(({ cause }) => cause === 'usage_limit' || cause === 'rate_limit');
  return {
    max_concurrent: Math.max(1, wasLimited ? Math.floor(peak / 2) : peak),
    unfinished_tasks: subagents.filter(({ isLeftUndone }) => isLeftUndone).length,
  };
}
