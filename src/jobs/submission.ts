import { z } from 'zod';
import { checkFields } from './fields/checks.ts';
import { commitMessageField, defaultSubjectField } from './fields/commits.ts';
import { promptFields, sharedPrefixLengths } from './fields/prompt.ts';
import { name, settingsSchema, tokenCount, usd } from './fields/settings.ts';
import { isDeeperThan, LIMITS } from './limits.ts';
import { scopeSchema } from './scope/scope.ts';
import type { Selection } from './sync.ts';

const withoutNul = (text: z.ZodString): z.ZodString =>
  text.refine((value) => !value.includes('\0'), 'Remove the NUL character: a command cannot receive one');

const command = withoutNul(z.string().min(1).max(LIMITS.commandLength));
const gitName = withoutNul(z.string().min(1).max(LIMITS.pathLength));

const time = z
  .string()
  // RFC 3339 also allows lowercase letters, and a space for the T, which is how Python and `date` print a time.
  .overwrite((text) => text.toUpperCase().replace(' ', 'T'))
  .check(
    z.iso.datetime({ offset: true, error: 'Give an RFC 3339 time with its offset, such as 2027-01-31T03:00:00+08:00' }),
  );

/**
 * Checks the length before validating any item, because an issue for each of millions of items would exhaust memory.
 */
const listOfAtMost = <List extends z.ZodArray>(max: number, message: string, list: List): z.ZodType<z.output<List>> =>
  z.preprocess((value, context) => {
    if (Array.isArray(value) && value.length > max) context.addIssue({ code: 'custom', message, continue: false });
    return value;
  }, list.max(max));

const env = z.record(z.string(), withoutNul(z.string().max(LIMITS.commandLength))).superRefine((variables, context) => {
  const names = Object.keys(variables);
  if (names.length > LIMITS.envVariables) return context.addIssue(`Give at most ${LIMITS.envVariables} variables`);
  for (const bad of names.filter((variable) => !/^[A-Za-z_]\w*$/.test(variable))) {
    const message = 'Name a variable with letters, digits and underscores, and do not start with a digit';
    context.addIssue({ code: 'custom', path: [bad], message });
  }
});

const metadata = z
  .record(z.string(), z.unknown())
  .refine((value) => !isDeeperThan(LIMITS.metadataDepth, value), {
    error: `Nest metadata at most ${LIMITS.metadataDepth} levels deep`,
    abort: true,
  })
  .refine(
    (value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.metadataBytes,
    `Keep metadata within ${LIMITS.metadataBytes} bytes of JSON`,
  );

const gitFields = {
  repo: gitName.describe('An absolute path or a git URL. Without it the job gets an empty scratch folder'),
  base: gitName.describe('Where the work starts. Default: the repository’s HEAD'),
  branch: gitName.describe('Where the work lands. Default: `sluice/<batch or job id>`'),
};

const budgets = {
  budget_usd: usd.describe('A hard limit in dollars. The model must have prices'),
  budget_tokens: tokenCount.describe('A hard limit in tokens. Cache reads do not count'),
};

const prompt = z
  .string({ error: 'Give `prompt` as text that says what the agent should do' })
  .max(LIMITS.promptLength, `Shorten the prompt to at most ${LIMITS.promptLength} characters`)
  .regex(/\S/, 'The prompt is empty. Say what the agent should do')
  // Truncated text can end in half a surrogate pair, and providers reject a request that contains one.
  .overwrite((text) => text.toWellFormed());

/** The fields that every job can have, except `key`. */
export const commonFieldsSchema = settingsSchema
  .extend({
    prompt,
    ...promptFields,
    agent: name.describe('An agent profile. Default: `general-purpose`'),
    ...gitFields,
    scope: scopeSchema,
    locks: listOfAtMost(LIMITS.locks, `Give at most ${LIMITS.locks} locks`, z.array(name)).describe(
      'Names of resources that the job needs exclusively, such as a test database',
    ),
    env: env.describe('Variables for the job’s commands'),
    setup: command.describe('A shell command that prepares each new workspace'),
    setup_inputs: listOfAtMost(
      LIMITS.setupInputs,
      `Give at most ${LIMITS.setupInputs} files, folders or globs`,
      z.array(z.string().max(LIMITS.pathLength), {
        error: 'Give a list, such as ["package.json", "package-lock.json"]',
      }),
    ).describe('The files that `setup` depends on. `setup` runs once per machine for each version of their contents'),
    transform: command.describe(
      'A shell command that runs before the agent. If its changes pass the checks, they land with no model call',
    ),
    verify: command.describe('A shell command that must pass before the work lands'),
    ...checkFields,
    commit_message: commitMessageField,
    ...budgets,
    fallback: listOfAtMost(
      LIMITS.fallbacks,
      `Give at most ${LIMITS.fallbacks} fallbacks`,
      z.array(z.strictObject({ provider: name, model: name })),
    ).describe('The models to use while the provider is parked or overloaded. Each must have the same `api`'),
    priority: z.int().min(-LIMITS.priority).max(LIMITS.priority).describe('Higher runs first. Default: 0'),
    run_at: time.describe('The job does not start before this time'),
    metadata: metadata.describe('Your own data, returned unchanged'),
  })
  .partial();

const key = name.optional().describe('Your name for the job, unique in its batch');
const stage = z
  .int()
  .min(-LIMITS.stage)
  .max(LIMITS.stage)
  .optional()
  .describe('The job starts when all lower stages have succeeded or been skipped. Default: 0');

export const jobInputSchema = commonFieldsSchema.extend({ prompt, key });
export type JobInput = z.infer<typeof jobInputSchema>;

export const batchJobSchema = commonFieldsSchema.extend({
  key,
  stage,
  depends_on: listOfAtMost(LIMITS.jobsPerBatch, 'Use `stage` to wait for this many jobs', z.array(name))
    .optional()
    .describe('The keys of jobs that must succeed first'),
});
/** A job as it is written in a batch, where any field may come from the defaults. */
export type JobFields = z.infer<typeof batchJobSchema>;

const glob = z.string().min(1).max(LIMITS.pathLength);
const globs = z.union([glob, z.array(glob).min(1).max(100)], { error: 'Give a glob, or a list of them' }).optional();

/** The fields of a template of which exactly one chooses its items. */
export const SELECTORS = ['files', 'directories', 'packages', 'command'] as const;

export const WORKSPACE_KINDS = ['npm', 'maven', 'gradle', 'cargo', 'go'] as const;
export type WorkspaceKindName = (typeof WORKSPACE_KINDS)[number];

export const DEFAULT_COMMAND_TIMEOUT_SECONDS = 60;
/** The submission waits for the command, and HTTP clients give up after 300 seconds. */
const MAX_COMMAND_TIMEOUT_SECONDS = 240;
const MAX_GROUP_SIZE = 1000;

export const templateSchema = batchJobSchema
  .extend({
    files: globs,
    directories: globs,
    packages: z
      .union([z.literal(true), z.array(z.enum(WORKSPACE_KINDS)).min(1).max(WORKSPACE_KINDS.length)], {
        error: `Give true, or a list with any of ${WORKSPACE_KINDS.join(', ')}`,
      })
      .optional(),
    command: command
      .optional()
      .describe(
        'A shell command that runs on `base`. Each line that it prints is a path, or a JSON object whose fields are `{{item.NAME}}`',
      ),
    command_setup: z.boolean().optional().describe('Whether `setup` runs before `command`. Default: true'),
    command_timeout_seconds: z
      .number()
      .positive()
      .max(MAX_COMMAND_TIMEOUT_SECONDS)
      .optional()
      .describe(`Default: ${DEFAULT_COMMAND_TIMEOUT_SECONDS}`),
    group: z
      .int()
      .positive()
      .max(MAX_GROUP_SIZE)
      .optional()
      .describe('Put up to this many paths in one job, as `{{paths}}`'),
    order: z
      .literal('imports')
      .optional()
      .describe('Each job depends on the jobs of the files that its own files import'),
  })
  .superRefine((template, context) => {
    if (SELECTORS.filter((selector) => template[selector] !== undefined).length !== 1)
      context.addIssue('Give exactly one of `files`, `directories`, `packages: true` and `command`');
    if (template.order && template.packages)
      context.addIssue({
        code: 'custom',
        path: ['order'],
        message: 'Packages always follow their dependencies. Leave `order` out',
      });
    for (const field of ['command_setup', 'command_timeout_seconds'] as const) {
      if (template[field] !== undefined && template.command === undefined)
        context.addIssue({
          code: 'custom',
          path: [field],
          message: `\`${field}\` needs a \`command\`. Give one, or leave it out`,
        });
    }
  });
export type Template = z.infer<typeof templateSchema>;

const jobSources = {
  jobs: listOfAtMost(
    LIMITS.jobsPerBatch,
    `Split the batch: it can hold at most ${LIMITS.jobsPerBatch} jobs`,
    z.array(batchJobSchema, { error: 'Give `jobs` as a list of jobs' }),
  ).optional(),
  for_each: z
    .union([
      templateSchema,
      listOfAtMost(LIMITS.templates, `Give at most ${LIMITS.templates} templates`, z.array(templateSchema)),
    ])
    .optional()
    .describe(
      'A job for each file, folder, package or printed line at `base`, with `{{path}}`, `{{dir}}` and `{{stem}}` filled in',
    ),
};

const hasJobs = ({ jobs = [], for_each = [] }: { jobs?: unknown[]; for_each?: unknown }): boolean =>
  jobs.length + [for_each].flat().length > 0;
const NO_JOBS = { path: ['jobs'], error: 'Give at least one job, in `jobs` or with `for_each`' };

export const addJobsSchema = z.strictObject(jobSources).refine(hasJobs, NO_JOBS);
export type JobSources = z.infer<typeof addJobsSchema>;

const maxConcurrent = z
  .int()
  .positive()
  .describe('How many of the batch’s jobs may run at once, within the global limit');

export const batchSpecSchema = z
  .strictObject({
    name,
    ...gitFields,
    ...budgets,
    run_at: time,
    defaults: commonFieldsSchema.extend({ stage }),
    final_verify: command.describe('A shell command that must pass on the merged branch'),
    max_concurrent: maxConcurrent,
    canary: z.int().positive().describe('Pause after this many jobs'),
  })
  .partial();
/** The planner adds `selection`. */
export type BatchSpec = z.infer<typeof batchSpecSchema> & { selection?: Selection };

export const batchInputSchema = batchSpecSchema.extend(jobSources).refine(hasJobs, NO_JOBS);
export type BatchInput = z.infer<typeof batchInputSchema>;

/** A job's fields after every default has been applied. Later changes to the defaults do not affect them. */
export const jobSpecSchema = batchJobSchema.extend({
  ...settingsSchema.shape,
  prompt,
  agent: name,
  priority: z.int(),
  base_commit: z.string().optional().describe('The commit that `base` named at submission'),
  shared_prefix_lengths: sharedPrefixLengths,
  default_subject: defaultSubjectField,
  default_output_cap: z
    .literal(true)
    .optional()
    .describe(
      'Set if `max_output_tokens` is the default, which Sluice may lower to fit a context window, a rate limit or a budget',
    ),
});
export type JobSpec = z.infer<typeof jobSpecSchema>;

export const batchPatchSchema = z
  .strictObject({
    paused: z.boolean(),
    max_concurrent: maxConcurrent.nullable(),
    budget_usd: usd.nullable(),
    budget_tokens: tokenCount.nullable(),
  })
  .partial()
  .describe('Null removes a limit');
export type BatchPatch = z.infer<typeof batchPatchSchema>;
