// Finds the prompts and instructions in a batch as it was submitted, and puts edited ones back.
import type { BatchInput, JobFields, Template } from '../../../api/types.ts';

const FIELDS = ['instructions', 'prompt'] as const;
type Field = (typeof FIELDS)[number];
type Source = 'defaults' | 'template' | 'job';

/** One text. Jobs or templates that have the same text share it, so that it is edited once. */
export interface PromptText {
  /** It depends only on where the text is and what it says, so an edit outlasts a reload of the batch. */
  id: string;
  source: Source;
  field: Field;
  text: string;
  /** The keys of the jobs, or the selectors of the templates, that have it. */
  owners: string[];
}

/** Maps the id of a text to what replaces it. */
export type Edits = ReadonlyMap<string, string>;

const idOf = (source: Source, field: Field, text = ''): string => `${source} ${field} ${text}`;
const templatesOf = ({ for_each = [] }: BatchInput): Template[] => [for_each].flat();
const selectorOf = ({ files, directories, command }: Template): string =>
  [files ?? directories ?? command ?? 'each package'].flat().join(', ');

/** Lists the texts that jobs use. The default instructions are listed even if there are none, so that some can be added. */
export function textsOf(input: BatchInput): PromptText[] {
  const { jobs = [], defaults } = input;
  const templates = templatesOf(input);
  const texts = new Map<string, PromptText>();
  function add(source: Source, field: Field, text: string | undefined, owner: string): void {
    if (text === undefined) return;
    const id = idOf(source, field, text);
    const found = texts.get(id) ?? { id, source, field, text, owners: [] };
    found.owners.push(owner);
    texts.set(id, found);
  }

  for (const field of FIELDS) {
    const isInherited = [...templates, ...jobs].some((fields) => fields[field] === undefined);
    if (isInherited) add('defaults', field, defaults?.[field] ?? '', 'defaults');
    for (const template of templates) add('template', field, template[field], selectorOf(template));
    for (const [index, job] of jobs.entries()) add('job', field, job[field], job.key ?? `job ${index + 1}`);
  }
  return [...texts.values()];
}

export const editedFieldsOf = (texts: PromptText[], edits: Edits): Field[] =>
  FIELDS.filter((name) => texts.some(({ id, field, text }) => field === name && (edits.get(id) ?? text) !== text));

export function withEdits(input: BatchInput, edits: Edits): BatchInput {
  function edit<Fields extends JobFields>(source: Source, fields: Fields): Fields {
    const edited = { ...fields };
    for (const field of FIELDS) {
      const old = fields[field] ?? (source === 'defaults' ? '' : undefined);
      const text = old === undefined ? undefined : edits.get(idOf(source, field, old));
      if (text !== undefined && text !== old) edited[field] = text;
    }
    return edited;
  }

  const { defaults, jobs, for_each } = input;
  const newDefaults = edit('defaults', defaults ?? {});
  return {
    ...input,
    defaults: Object.keys(newDefaults).length > 0 ? newDefaults : defaults,
    jobs: jobs?.map((job) => edit('job', job)),
    for_each: Array.isArray(for_each)
      ? for_each.map((template) => edit('template', template))
      : for_each && edit('template', for_each),
  };
}

/** Returns the edits that replace `find` wherever it occurs, as plain text. */
export const replacementsIn = (texts: PromptText[], edits: Edits, find: string, replacement: string): Edits =>
  new Map(
    texts.flatMap(({ id, text }) => {
      const current = edits.get(id) ?? text;
      return find && current.includes(find) ? [[id, current.replaceAll(find, () => replacement)]] : [];
    }),
  );
