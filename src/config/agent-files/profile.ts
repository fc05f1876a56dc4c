import { EFFORTS, name as nameSchema } from '../../jobs/fields/settings.ts';
import type { AgentProfile } from '../schema.ts';
import { splitFrontMatter } from './front-matter.ts';
import { allowedTools, deniedTools } from './tool-names.ts';

/** Model aliases that only Claude Code resolves. A provider would answer them with 404. */
const MODEL_ALIAS = /^(inherit|default|best|sonnet|opus|opusplan|haiku|fable)(\[\w+\])?$/i;

/** The tools that `permissionMode: plan` denies. */
const WRITE_TOOLS = ['Write', 'Edit', 'Bash', 'Task'];

export interface AgentFile {
  name: string;
  profile: AgentProfile;
  warnings: string[];
}

/** Parses a Claude Code subagent file, and throws if it is invalid. `models` are the configured model names. */
export function parseAgentFile(text: string, stem: string, models: Set<string>): AgentFile {
  const sections = splitFrontMatter(text);
  if (!sections) throw new Error('Start the file with `name` and `description` between two lines of "---".');
  const { fields, body } = sections;
  const textOf = (key: string): string => {
    const value = fields.get(key);
    return typeof value === 'string' ? value.trim() : '';
  };
  const nameIn = (key: string, fallback: string): string => {
    const value = textOf(key) || fallback;
    if (!nameSchema.safeParse(value).success) throw new Error(`Set \`${key}\` to one short line.`);
    return value;
  };

  const [description, model, maxTurns] = [textOf('description'), nameIn('model', 'inherit'), textOf('maxturns')];
  if (!/^([1-9]\d{0,8})?$/.test(maxTurns)) throw new Error('Set `maxTurns` to a whole number above 0.');
  const effort = EFFORTS.find((level) => level === textOf('effort').toLowerCase());
  const toolsKey = ['tools', 'allowedtools'].find((key) => fields.has(key));
  const allowed = toolsKey ? allowedTools(fields.get(toolsKey)) : undefined;
  const deniedByPlanMode = textOf('permissionmode') === 'plan' ? WRITE_TOOLS : [];
  const denied = deniedTools([fields.get('disallowedtools') ?? [], deniedByPlanMode].flat());

  const profile: AgentProfile = {
    ...(description && { description }),
    ...(body && { system_prompt: body }),
    ...((models.has(model) || !MODEL_ALIAS.test(model)) && { model }),
    ...(maxTurns && { max_turns: Number(maxTurns) }),
    ...(effort && { effort }),
    ...(allowed && { tools: allowed.tools }),
    ...(denied.tools.length > 0 && { disallowed_tools: denied.tools }),
  };
  const warnings = [
    !effort && fields.has('effort') && `\`effort\` is invalid and was ignored. Use one of: ${EFFORTS.join(', ')}.`,
    allowed?.inexact.length &&
      `These tools were left out, because Sluice has no exact equivalent: ${allowed.inexact.join(', ')}.`,
    allowed?.tools.length === 0 && 'The agent has no tools. Remove `tools` to allow all of them.',
    denied.inexact.length &&
      `Sluice cannot deny part of a tool, so these deny all of it: ${denied.inexact.join(', ')}.`,
  ].filter((warning) => typeof warning === 'string');
  return { name: nameIn('name', stem), profile, warnings };
}
