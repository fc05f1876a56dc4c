import type { RunnerContext } from '../runner.ts';
import { answerInstructions } from '../text-answer.ts';
import { readInside } from '../tools/paths.ts';

const BASE_PROMPT = `You are one of many agents, each working unattended on a task of its own. Nobody can answer \
questions, so decide for yourself. Do the task and no more. You may be moved to a copy of your workspace between \
turns, without its ignored files or your running processes. When the task is done, end with a short account of the \
result.`;

const REPOSITORY_PROMPT = 'All your changes are committed for you when you finish.';

/**
 * Sluice passes these files in, because the flag that turns off the repository's settings also stops Claude Code
 * reading them.
 */
const GUIDE_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];
const MAX_GUIDE_BYTES = 64 * 1024;

/** The text to append to Claude Code's own system prompt. */
export async function instructionsOf({ spec, profile, lazyWorkspace, redact }: RunnerContext): Promise<string> {
  const { root } = (await lazyWorkspace.open()).workspace;
  const texts = await Promise.all(GUIDE_FILES.map((name) => readInside(root, name, MAX_GUIDE_BYTES)));
  // Skip duplicates, because one guide is often a symlink to another.
  const guides = texts.map(
    (text, i) =>
      text?.trim() && texts.indexOf(text) === i && `The repository's ${GUIDE_FILES[i]} says:\n\n${redact(text)}`,
  );
  return [BASE_PROMPT, spec.repo && REPOSITORY_PROMPT, profile.system_prompt, ...guides, ...answerInstructions(spec)]
    .filter(Boolean)
    .join('\n\n');
}
