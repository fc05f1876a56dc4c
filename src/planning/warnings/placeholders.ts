import { hasPlaceholder, PLACEHOLDER } from '../../jobs/fields/placeholders.ts';
import { normalizeScope } from '../../jobs/scope/scope.ts';
import type { BatchInput, JobFields } from '../../jobs/submission.ts';
import { sampleOf } from '../for-each/warnings.ts';

/** The names that people give to a placeholder, in any case. */
const NAME = '(?:(?:file|dir|rel)?[ _-]?(?:paths?)|(?:file|dir|base)[ _-]?name|files?|dir(?:ectory)?|folder|stem)';
/** `{{Path}}`, `{{file}}`, `{{.Path}}`, `{{path | upper}}`, `{path}` and `{{path}`, but not `${path}` or `import {path} from`. */
const MISSPELT = new RegExp(
  String.raw`[{｛] ?[{｛] *[.$]?${NAME}\b[^{}\n]{0,20}[}｝]{1,2}|(?<![$\w{]|(?:import|export|const|let|var) )[{｛]${NAME}[}｝]{1,2}`,
  'gi',
);
/** These are common in code, so they count only in text that has no real placeholder. */
const FOREIGN = new RegExp(
  String.raw`\{\{[^{}\n]{1,40}\}\}|\$\{${NAME}\}|\$${NAME}\b|\{ ${NAME} \}|<${NAME}>|%${NAME}%|\[${NAME}\]`,
  'gi',
);

const HOW_TO_WRITE = 'The placeholders are {{path}}, {{dir}}, {{stem}}, {{paths}} and, with `command`, {{item.NAME}}.';

const COMMANDS = ['setup', 'transform', 'verify'] as const;
const TEXTS_AND_LISTS = [
  'key',
  'prompt',
  'instructions',
  'attach',
  'depends_on',
  'locks',
  'setup_inputs',
  'commit_message',
] as const;

/** The text of each field in which a template's placeholders are filled. */
function filledTextsOf(job: JobFields): [field: string, text: string][] {
  const { review, scope = [], env = {} } = job;
  const texts: [string, string | string[] | undefined][] = [
    ...[...TEXTS_AND_LISTS, ...COMMANDS].map((field): (typeof texts)[number] => [field, job[field]]),
    ['review', typeof review === 'object' ? review.prompt : undefined],
    ['scope', Object.values(normalizeScope(scope)).flat()],
    ['env', Object.values(env)],
  ];
  return texts.flatMap(([field, text]) => (text ? [[field, [text].flat().join('\n')] as const] : []));
}

/** Warns of text that looks like a placeholder and would reach a model or a shell as it is. */
export function placeholderWarnings({ for_each = [], jobs = [], defaults, ...batch }: BatchInput): string[] {
  const warnings = [for_each].flat().flatMap((template, i) => {
    const where = Array.isArray(for_each) ? `for_each.${i}` : 'for_each';
    return templateWarnings({ ...defaults, ...template }, template.command !== undefined).map(
      (warning) => `${where}: ${warning}`,
    );
  });

  const outside = [
    ...Object.entries({ final_verify: batch.final_verify, branch: batch.branch }),
    ...[defaults ?? {}, for_each].flat().map(({ branch }) => ['branch', branch]),
  ];
  for (const [field, text = ''] of outside) {
    const found = text.match(PLACEHOLDER);
    if (found) warnings.push(`${sampleOf(found)} is not filled in \`${field}\`. Write it without a placeholder.`);
  }

  // A default is searched once, however many jobs inherit it.
  const inherited = Object.entries(defaults ?? {}).filter(([field]) => jobs.some((job) => !(field in job)));
  for (const job of [Object.fromEntries(inherited), ...jobs]) {
    const [field, text = ''] = filledTextsOf(job).find(([, it]) => hasPlaceholder(it)) ?? [];
    if (!field) continue;
    const found = sampleOf([...new Set(text.match(PLACEHOLDER))]);
    warnings.push(`${found} in \`${field}\` is filled only by \`for_each\`, so a job in \`jobs\` gets it as it is.`);
    break;
  }
  return warnings;
}

function templateWarnings(template: JobFields, hasItems: boolean): string[] {
  const withoutPlaceholders = (text: string): string =>
    text.replace(PLACEHOLDER, (placeholder, name: string) =>
      hasItems || !name.startsWith('item.') ? ' ' : placeholder,
    );
  const texts = filledTextsOf(template).map(([field, text]) => {
    const rest = withoutPlaceholders(text);
    return { field, rest, isFilled: rest !== text };
  });

  const warnings = texts.flatMap(({ field, rest, isFilled }) => {
    // Commands and shared text often have no placeholder, and have variables and templates of their own.
    const isExpected = !isFilled && ![...COMMANDS, 'env', 'instructions', 'review', 'commit_message'].includes(field);
    const found = [...new Set([...(rest.match(MISSPELT) ?? []), ...((isExpected && rest.match(FOREIGN)) || [])])];
    if (found.length === 0) return [];
    return `${sampleOf(found)} in \`${field}\` is not a placeholder, so every job gets it as it is. ${HOW_TO_WRITE}`;
  });
  if (
    warnings.length > 0 ||
    texts.some(({ field, isFilled }) => isFilled && field !== 'key' && field !== 'commit_message')
  )
    return warnings;
  return ['The template has no placeholder, so no job is told which path is its own. Put {{path}} in `prompt`.'];
}
