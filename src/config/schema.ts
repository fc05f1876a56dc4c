import { z } from 'zod';
import { APIS } from '../jobs/conversation/conversation.ts';
import { commitSettingsSchema } from '../jobs/fields/commits.ts';
import { SERVICE_TIERS, seconds, settingsSchema, timezone } from '../jobs/fields/settings.ts';
import { DEFAULT_NOTIFY_EVENTS, NOTIFY_EVENTS, NOTIFY_FORMATS } from '../jobs/notifications.ts';
import { dailyBudgetsSchema, ratesSchema } from '../jobs/rates.ts';

const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'Give the name of an environment variable, such as ANTHROPIC_API_KEY, and not its value');

const price = z.number().nonnegative();

/** Overriding these fields would break reply parsing or budget enforcement. */
const RESERVED_FIELDS = /^(model|messages|input|system|instructions|tools|stream|n|max_(completion_|output_)?tokens)$/;

const extraBody = z.record(
  z
    .string()
    .regex(/^[\w.-]+$/, 'Name a field with letters, digits, "_", "." and "-"')
    .refine(
      (field) => !RESERVED_FIELDS.test(field),
      'Remove this field, because Sluice sets it. A job has `model` and `max_output_tokens`',
    ),
  z.json(),
);

const RESERVED_HEADERS =
  /^(host|connection|keep-alive|upgrade|expect|(content|transfer|accept)-(length|type|encoding))$/i;

const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'Name a header with letters, digits and "-"')
  .refine((header) => !RESERVED_HEADERS.test(header), 'Remove this header, because Sluice sets it');

export const HEADER_VALUE = /^[\x20-\x7e]*$/;

const modelSchema = z
  .strictObject({
    input_usd_per_million: price,
    output_usd_per_million: price,
    cache_read_usd_per_million: price,
    cache_write_usd_per_million: price,
    /** What each service tier costs, as a multiple of those prices. */
    service_tier_factors: z.partialRecord(z.enum(SERVICE_TIERS), price),
    context_tokens: z.int().positive(),
    extra_body: extraBody,
    ...ratesSchema.shape,
  })
  .partial();

const httpUrl = z.url({ protocol: /^https?$/, error: 'Give an http:// or https:// URL', abort: true });
const hasNoCredentials = (url: string): boolean => !new URL(url).username && !new URL(url).password;
const baseUrl = httpUrl.refine(hasNoCredentials, 'Put the key in `api_key_env`, not in the URL');

export const providerSchema = z.strictObject({
  api: z.enum(APIS),
  base_url: baseUrl.optional(),
  api_key_env: variableName.optional(),
  headers: z.record(headerName, z.string().regex(HEADER_VALUE, 'A header can hold only printable ASCII')).default({}),
  header_env: z.record(headerName, variableName).default({}),
  extra_body: extraBody.default({}),
  /**
   * Too low, and a silently reasoning model is cut off and paid twice. Too high, and a dead connection holds a slot.
   */
  idle_timeout_seconds: seconds.default(300),
  ...ratesSchema.shape,
  prompt_caching: z.boolean().default(true),
  probe_seconds: seconds.default(60),
  models: z.record(z.string(), modelSchema).default({}),
});
export type ProviderConfig = z.infer<typeof providerSchema>;

export const TOOL_NAMES = [
  'read_file',
  'write_file',
  'edit_file',
  'glob',
  'grep',
  'bash',
  'report_progress',
  'give_up',
  'task',
] as const;

const agentSchema = settingsSchema
  .extend({
    description: z.string(),
    system_prompt: z.string(),
    runner: z.enum(['builtin', 'claude-code', 'command']),
    command: z
      .array(z.string(), 'Give the program and its arguments as a list, such as ["codex", "exec"]')
      .refine(([program]) => program, 'Name a program'),
    auth: z.enum(['gateway', 'own-login']),
    tools: z.array(z.enum(TOOL_NAMES)),
    disallowed_tools: z.array(z.enum(TOOL_NAMES)),
  })
  .partial();
export type AgentProfile = z.infer<typeof agentSchema>;

const forgeSchema = z.strictObject({
  kind: z.enum(['github', 'gitlab', 'gitea']),
  api_url: httpUrl.refine(hasNoCredentials, 'Put the token in `token_env`, not in the URL'),
  token_env: variableName,
  /** These two default to what the kind of forge asks for. Too low, and it may block the token. */
  write_interval_seconds: z.number().nonnegative().max(3600).optional(),
  push_interval_seconds: z.number().nonnegative().max(3600).optional(),
  poll_seconds: seconds.default(60),
});

const sandboxSchema = z.strictObject({
  mode: z.enum(['auto', 'required', 'off']).default('auto'),
  network: z.boolean().default(true),
  cache_paths: z.array(z.string().min(1)).default([]),
  home_files: z.array(z.string().min(1)).default([]),
  pass_env: z.array(variableName).default([]),
});

const receiverSchema = z.strictObject({
  format: z.enum(NOTIFY_FORMATS).default('webhook'),
  url_env: variableName,
  secret_env: variableName.optional(),
  events: z.array(z.enum(NOTIFY_EVENTS)).default([...DEFAULT_NOTIFY_EVENTS]),
});
export type ReceiverConfig = z.infer<typeof receiverSchema>;

/** The names of providers and receivers appear in Redis keys and metric labels. */
const tableName = z.string().regex(/^[\p{L}\p{N}_.-]{1,64}$/u, 'Name it with letters, digits, "_", "." and "-"');

/** The shape of sluice.toml. */
export const fileSchema = z.strictObject({
  max_concurrent: z.int().positive().optional(),
  max_spawn_depth: z.int().nonnegative().max(32).default(0),
  max_descendants: z.int().nonnegative().max(10_000).default(20),
  ...dailyBudgetsSchema.shape,
  timezone: timezone.default('UTC'),
  retention_days: z.number().positive().max(36_500).default(14),
  dashboard_notice: z.string().min(1).max(300).optional(),
  /** Too low, and a restart discards replies that are already paid for. Keep it under the service manager's limit. */
  shutdown_grace_seconds: seconds.default(20),
  /** A snapshot is one Redis value, and Redis limits a value to 512 MiB. */
  max_snapshot_megabytes: z.number().positive().max(500).default(64),
  /** Too low, and projects evict each other's results, so `setup` runs again and again. */
  max_setup_cache_megabytes: z.number().positive().default(10_240),
  sandbox: sandboxSchema.prefault({}),
  commits: commitSettingsSchema.prefault({}),
  providers: z.record(tableName, providerSchema).default({}),
  defaults: settingsSchema.partial().default({}),
  agents: z.record(z.string(), agentSchema).default({}),
  forges: z.record(tableName, forgeSchema).default({}),
  notify: z.record(tableName, receiverSchema).default({}),
});
export type ConfigFile = z.infer<typeof fileSchema>;
