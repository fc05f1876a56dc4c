import type { StartEntry } from '../../jobs/conversation/transcript.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { RunnerContext } from '../runner.ts';
import { readInside } from '../tools/paths.ts';
import { toolSpecsOf } from './tool-specs.ts';

/** Has no job-specific text or date, so that all jobs of a batch share the provider's prompt cache. */
const BASE_PROMPT = `You are one of many agents, each working unattended on a task of its own. Nobody can answer \
questions, so decide for yourself. Do the task and no more.

Your workspace is the current folder. Use relative paths. You may be moved to a copy of it between turns, without \
its ignored files, and no process outlives its command.

When the task is done, reply with a short account of the result and no tool call.`;

const REPOSITORY_PROMPT = 'The workspace is a git checkout. All your changes are committed for you when you finish.';

const GUIDE_FILES = ['AGENTS.md', 'CLAUDE.md'];
const MAX_GUIDE_BYTES = 64 * 1024;

/** The system prompt, tools and first message of a new job. They are saved, so a resumed job keeps the ones it began with. */
export async function buildStartEntry(context: RunnerContext): Promise<StartEntry> {
  const { spec, profile, promptContext, gate, caller } = context;
  const { api } = gate.describe(caller);
  const system = [
    BASE_PROMPT,
    spec.repo && REPOSITORY_PROMPT,
    profile.system_prompt,
    spec.repo && (await readGuide(context)),
  ];
  return {
    type: 'start',
    api,
    system: paragraphs(system),
    tools: toolSpecsOf(context),
    messages: historyOf(api).userMessage(await promptContext.task()),
    shared_prefix_lengths: await gate.findSharedPrefixes(caller, spec),
  };
}

async function readGuide({ lazyWorkspace, redact }: RunnerContext): Promise<string | undefined> {
  const { root } = (await lazyWorkspace.open()).workspace;
  for (const name of GUIDE_FILES) {
    const guide = await readInside(root, name, MAX_GUIDE_BYTES);
    if (guide?.trim()) return `The repository's ${name} says:\n\n${redact(guide)}`;
  }
  return undefined;
}

const paragraphs = (parts: (string | undefined)[]): string => parts.filter(Boolean).join('\n\n').toWellFormed();
