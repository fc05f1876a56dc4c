const BATCH = {
  name: 'greetings',
  budget_tokens: 200_000,
  defaults: { max_turns: 10 },
  jobs: [
    { key: 'french', prompt: 'Translate "Good morning" into French.' },
    { key: 'german', prompt: 'Translate "Good morning" into German.' },
    { key: 'compare', prompt: 'Compare the two translations in one sentence.', depends_on: ['french', 'german'] },
  ],
};

/**
 * The body that "Try it out" in /docs sends for each operation. Without one, Swagger UI invents a value for every
 * field. Each must work unchanged on any daemon, so none names a repository, a provider, a model or an id, and budgets
 * are in tokens, which need no price.
 */
export const BODY_EXAMPLES: Record<string, object> = {
  'POST /v1/jobs': { prompt: 'Explain in two sentences what a dead-letter queue is.', max_turns: 10 },
  'POST /v1/jobs/:id/revert': { cascade: false },
  'POST /v1/jobs/:id/send-back': { message: 'Check your work once more, and correct any mistake.' },
  'POST /v1/batches': BATCH,
  'PUT /v1/batches/:id': { ...BATCH, defaults: { ...BATCH.defaults, instructions: 'Answer in one line.' } },
  'PATCH /v1/batches/:id': { max_concurrent: 5 },
  'POST /v1/batches/:id/jobs': { jobs: [{ prompt: 'Translate "Good morning" into Spanish.' }] },
  'POST /v1/batches/:id/sync': {},
  'POST /v1/batches/:id/publish': { split_by: 'directory', max_files: 50 },
  'POST /v1/dead-letters/retry': { reasons: ['provider_error', 'timeout'], limit: 10 },
  'PUT /v1/schedules/:name': { cron: '0 2 * * *', retry: { reasons: ['provider_error', 'timeout'], limit: 10 } },
  'PATCH /v1/limits': { max_concurrent: 10 },
  'POST /v1/client-keys': { name: 'editor', ttl_seconds: 3600 },
  // A code works only once, so this is the one example that the reader has to fill in.
  'POST /sign-in': { code: 'the code from POST /v1/sign-in-codes' },
};
