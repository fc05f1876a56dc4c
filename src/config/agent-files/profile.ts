import { EFFORTS, name as nameSchema } from '../../jobs/settings.ts';
import type { AgentProfile } from '../schema.ts';
import { splitFrontMatter } from './front-matter.ts';
import { allowedTools, deniedTools } from './tool-names.ts';

/** Names that Claude Code resolves by itself, and that a provider would answer with 404. */
const MODEL_ALIAS = /^(inherit|default|best|sonnet|opus|opusplan|haiku|fable)(\[\w+\])?$/i;

/** What `permissionMode: plan` takes away. */
const CAN_WRITE = ['Write', 'Edit', 'Bash', 'Task'];

export interface AgentFile {
  name: string;
  profile: AgentProfile;
  warnings: string[];
}

/** Reads a subagent as Claude Code keeps one. Throws if it is not one. `models` are those named in the configuration. */
export function parseAgentFile(text: string, stem: string, models: Set<string>): AgentFile {
  const sections = splitFrontMatter(text);
  if (!sections) throw new Error('Start it with its `name` and `description` between two lines of "---".');
  const { fields, body } = sections;
  const textOf = (key: string): string => {
    const value = fields.get(key);
    return typeof value === 'string' ? value.trim() : '';
  };
  const nameIn = (key: string, fallback: string): string => {
    const value = textOf(key) || fallback;
    if (!nameSchema.safeParse(value).success) throw new Error(`Make its \`${key}\` one short line.`);
    return value;
  };

  const [description, model, maxTurns] = [textOf('description'), nameIn('model', 'inherit'), textOf('maxturns')];
  if (!/^([1-9]\d{0,8})?$/.test(maxTurns)) throw new Error('Make its `maxTurns` a whole number above 0.');
  const effort = EFFORTS.find((level) => level === textOf('effort').toLowerCase());
  const toolsKey = ['tools', 'allowedtools'].find((key) => fields.has(key));
  const allowed = toolsKey ? allowedTools(fields.get(toolsKey)) : undefined;
  const planning = textOf('permissionmode') === 'plan' ? CAN_WRITE : [];
  const denied = deniedTools([fields.get('disallowedtools') ?? [], planning].flat());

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
    !effort && fields.has('effort') && `Its \`effort\` is ignored. Use one of: ${EFFORTS.join(', ')}.`,
    allowed?.inexact.length && `Left out, since Sluice has no tool that does just this: ${allowed.inexact.join(', ')}.`,
    allowed?.tools.length === 0 && 'The agent has no tools. Remove `tools` to give it all.',
    denied.inexact.length && `The whole tool is denied, since Sluice cannot deny a part: ${denied.inexact.join(', ')}.`,
  ].filter((warning) => typeof warning === 'string');
  return { name: nameIn('name', stem), profile, warnings };
}
