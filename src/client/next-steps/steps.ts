// Every step that Sluice suggests, as a command for a person and as a tool call for a lead agent.
import type { Flag } from '../../jobs/flags.ts';
import type { PublishRequest } from '../../jobs/publication.ts';
import { commandLine, type Flags, shellQuote } from '../format.ts';

export interface Step {
  label: string;
  /** A command that can be pasted as it is, or an address to open. */
  command: string;
  /** The MCP call that does the same. A step without one needs a person. */
  call?: [tool: string, args: object];
}

/** The arguments with which `sluice run` submitted a batch. The daemon does not know them. */
export interface RunArguments {
  files: string[];
  flags: Flags;
}

export const CANARY_SIZE = 3;

const sluice = (words: string[], flags?: Flags): string => commandLine(['sluice', ...words], flags);

export const step = {
  audit: (label: string, dir: string[], flags: Flags): Step => ({ label, command: sluice(['audit', ...dir], flags) }),
  alias: (program: string): Step => ({
    label: 'Define `sluice` in this shell',
    command: `alias sluice=${shellQuote(shellQuote(program))}`,
  }),
  demo: (): Step => ({ label: 'See a batch run, on a simulated provider', command: sluice(['demo']) }),
  init: (): Step => ({ label: 'Write a starter sluice.toml', command: sluice(['init']) }),
  doctor: (label: string, flags?: Flags): Step => ({ label, command: sluice(['doctor'], flags) }),
  serve: (): Step => ({ label: 'Start the daemon', command: sluice(['serve']) }),
  worker: (): Step => ({ label: 'Start a worker, since none is running', command: sluice(['worker']) }),
  resumeDaemon: (): Step => ({ label: 'Resume the daemon', command: sluice(['resume']) }),
  probe: (): Step => ({ label: 'Try the parked provider now', command: sluice(['resume']) }),
  limits: (label: string): Step => ({ label, command: sluice(['limits']) }),
  signIn: (): Step => ({ label: 'Open the dashboard', command: sluice(['dashboard']) }),
  overview: (): Step => ({ label: 'See every batch', command: sluice(['status']), call: ['wait', {}] }),
  schedule: (name: string): Step => ({
    label: 'After its next run, see what it did',
    command: sluice(['schedule', 'show', name]),
  }),
  nightlyRetry: (): Step => ({
    label: 'Retry dead jobs every night',
    command: sluice(['schedule', 'add', 'night'], { at: '03:00', retry: 'all' }),
  }),
  firstBatch: (): Step => ({
    label: 'In a git checkout, plan a batch',
    command: sluice(['run'], { each: '*', prompt: 'Summarize {{path}}', dry_run: true }),
  }),
  run: (label: string, { files, flags }: RunArguments, more?: Flags): Step => ({
    label: files.includes('-') ? `${label}, with the batch piped in` : label,
    command: sluice(['run', ...files], { ...flags, ...more }),
  }),

  status: (label: string, id: string): Step => ({ label, command: sluice(['status', id]), call: ['wait', { id }] }),
  standing: (id: string): Step => step.status('See where it stands', id),
  follow: (id: string): Step => ({
    label: 'Follow the batch',
    command: sluice(['status', id], { follow: true }),
    call: ['wait', { id }],
  }),
  resume: (label: string, batch_id: string): Step => ({
    label,
    command: sluice(['resume', batch_id], { follow: true }),
    call: ['update_batch', { batch_id, paused: false }],
  }),
  cancel: (id: string): Step => ({ label: 'Or give up', command: sluice(['cancel', id]), call: ['cancel', { id }] }),
  failures: (batch_id: string): Step => ({
    label: 'See why jobs died',
    command: sluice(['failures', batch_id]),
    call: ['failures', { batch_id }],
  }),
  recheck: (label: string, batch_id: string): Step => ({
    label,
    command: sluice(['retry', batch_id], { follow: true }),
    call: ['retry', { batch_id }],
  }),

  review: (id: string): Step => ({
    label: 'Review it in the browser',
    command: sluice(['dashboard', id], { review: true }),
  }),
  flags: (batch_id: string): Step => ({
    label: 'List the flagged jobs',
    command: sluice(['status', batch_id], { flag: 'any' }),
    call: ['flags', { batch_id }],
  }),
  answers: (batch_id: string): Step => ({
    label: 'Read the jobs’ answers',
    command: sluice(['report', batch_id], { format: 'jsonl' }),
    call: ['results', { batch_id }],
  }),
  diff: (id: string): Step => ({
    label: 'Read the diff',
    command: sluice(['diff', id]),
    call: ['read', { id, part: 'diff' }],
  }),
  report: (id: string): Step => ({ label: 'See what it cost', command: sluice(['report', id]) }),
  sync: (label: string, batch_id: string): Step => ({
    label,
    command: sluice(['sync', batch_id]),
    call: ['sync', { batch_id }],
  }),
  publish: (label: string, batch_id: string, request: PublishRequest & { dry_run?: true }): Step => ({
    label,
    command: sluice(['publish', batch_id], {
      ...request,
      squash: request.squash || undefined,
      draft: request.draft || undefined,
    }),
    call: ['publish', { batch_id, ...request }],
  }),

  logs: (id: string): Step => ({
    label: 'Read its conversation',
    command: sluice(['logs', id]),
    call: ['read', { id, part: 'transcript' }],
  }),
  followJob: (id: string): Step => ({
    label: 'Follow the job',
    command: sluice(['logs', id], { follow: true }),
    call: ['wait', { id }],
  }),
  skip: (job_id: string): Step => ({
    label: 'Or continue without it',
    command: sluice(['skip', job_id]),
    call: ['skip', { job_id }],
  }),
  /** The message names only the kinds, because a flag's detail has text that an agent chose. */
  sendBack: (job_id: string, flags: Flag[]): Step => {
    const message = `Do the task without what was flagged: ${[...new Set(flags.map(({ kind }) => kind))].join(', ')}.`;
    return {
      label: 'If the flag is right, send it back',
      command: sluice(['send-back', job_id, message]),
      call: ['send_back', { job_id, message }],
    };
  },
  revert: (job_id: string): Step => ({
    label: 'If it is wrong, revert it',
    command: sluice(['revert', job_id]),
    call: ['revert', { job_id }],
  }),
};

/** Leaves out a step that the user has just taken. */
export const without = (steps: Step[], taken: Step): Step[] => steps.filter(({ command }) => command !== taken.command);
