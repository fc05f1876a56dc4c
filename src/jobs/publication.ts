import { z } from 'zod';
import { LIMITS } from './limits.ts';

const name = z
  .string()
  .min(1)
  .max(LIMITS.nameLength)
  .regex(/^\P{Cc}*$/u, 'Remove the control character');

/** No segment may be `.` or `..`, so that a project cannot name another route of the forge's API. */
export const PROJECT_PATH = /^(?!.*(^|\/)\.\.?(\/|$))[\w.-]+(\/[\w.-]+)*$/;

export const publishRequestSchema = z
  .strictObject({
    split_by: z
      .enum(['none', 'directory', 'owner'])
      .describe('One part, a part for each top-level folder, or a part for each set of code owners'),
    max_files: z
      .int()
      .positive()
      .describe('Start another part above this many files. Default: what the forge shows, unless `split_by` is `none`'),
    squash: z.boolean().describe('Give each part one commit, instead of one for each job'),
    remote: name.describe('Where to push: a remote of the batch’s repository, a git URL or a path'),
    forge: name.describe('The `[forges.NAME]` on which to open a pull request for each part'),
    project: name
      .regex(PROJECT_PATH, 'Give the project’s path on the forge, such as acme/shop')
      .describe('Such as `acme/shop`. Default: the path in the URL that is pushed to'),
    base: name.describe('The branch that the pull requests target. Default: the batch’s base'),
    draft: z.boolean().describe('Open new pull requests as drafts'),
  })
  .partial();
export type PublishRequest = z.infer<typeof publishRequestSchema>;

export const publishOptionsSchema = z.object({
  forges: z.array(z.string()).describe('The names of the configured forges'),
  last_request: publishRequestSchema.nullable().describe('Repeat it to update the same parts'),
});
export type PublishOptions = z.infer<typeof publishOptionsSchema>;

const PULL_STATES = ['open', 'merged', 'closed'] as const;
export type PullState = (typeof PULL_STATES)[number];

const partSchema = z.object({
  branch: z.string(),
  title: z.string(),
  job_ids: z.array(z.string()),
  files: z.int().describe('The number of files that the part changes'),
  verified: z.boolean().describe('Whether `final_verify` passed on exactly this part'),
  url: z.string().nullable().describe('The pull request’s page. Null if the part has no pull request'),
  state: z.enum(PULL_STATES).nullable().describe('The pull request’s state when Sluice last read it'),
  error: z.string().nullable().describe('Why the branch could not be updated'),
});
export type Part = z.infer<typeof partSchema>;

export const publicationPlanSchema = z.object({
  base: z.string().nullable().describe('The branch that the parts are meant to be merged into'),
  parts: z.array(partSchema),
  warnings: z.array(z.string()),
});
export type PublicationPlan = z.infer<typeof publicationPlanSchema>;

export const publicationSchema = publicationPlanSchema
  .extend({
    state: z.enum(['running', 'done', 'failed']),
    requested_at: z.iso.datetime().nullable().describe('The parts may lack what the batch has done since'),
    waiting_detail: z.string().nullable().describe('Set while the forge’s rate limit holds the publication up'),
    error: z.string().nullable(),
  })
  .describe('The result of the last request to publish the batch');
export type Publication = z.infer<typeof publicationSchema>;
