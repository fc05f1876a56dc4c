import { Command, Option } from 'commander';
import { count } from '../arguments.ts';
import { table, whole } from '../figures.ts';
import { CODEMOD } from './migration.ts';
import { withRelease } from './release.ts';
import { type Figures, MODELS, runTrial, type Trial } from './trial.ts';

const PARTS = { savings: eachSaving, workers: severalWorkers, limit: underTokenLimit };

interface Options extends Pick<Trial, 'api' | 'jobs'> {
  release: string;
  only?: keyof typeof PARTS;
}

const INPUT_TOKENS_PER_MINUTE = 600_000;

const dollars = (usd: number | null): string => (usd === null ? 'Unknown' : `$${usd.toFixed(3)}`);

const COLUMNS: Record<string, (figures: Figures) => string> = {
  Calls: ({ served }) => whole(served),
  'Paid for the guide': ({ guideMisses }) => whole(guideMisses),
  'Fresh input': ({ tokens }) => whole(tokens.input_tokens + tokens.cache_write_tokens),
  '429s': ({ throttled }) => whole(throttled),
  Seconds: ({ seconds }) => seconds.toFixed(1),
  Cost: ({ usd }) => dollars(usd),
  'In the report': ({ report }) => dollars(report.usage.cost_usd),
};

function print(title: string, rows: Record<string, Figures>): void {
  const cells = Object.entries(rows).map(([name, figures]) => [
    name,
    ...Object.values(COLUMNS).map((column) => column(figures)),
  ]);
  console.log(`${table([title, ...Object.keys(COLUMNS)], cells)}\n`);
}

/** Each run keeps the savings of the one before, so the difference between two is what one saving is worth. */
async function eachSaving(trial: Trial, release: string): Promise<void> {
  const { small, large } = MODELS[trial.api];
  const attach = { attach: ['{{path}}'] };
  const transform = { ...attach, transform: CODEMOD };
  const escalate = { ...transform, model: small, escalate: [{ model: large }] };

  const released = await runTrial({ ...trial, main: release });
  const cached = await runTrial(trial);
  const attached = await runTrial({ ...trial, fields: attach });
  const transformed = await runTrial({ ...trial, fields: transform });
  const escalated = await runTrial({ ...trial, fields: escalate });
  print('One worker', {
    'As released': released,
    'The same batch today': cached,
    'With attach': attached,
    'And transform': transformed,
    'And escalate': escalated,
  });

  const savings: [name: string, reported: number | null, actual: number][] = [
    ['caching', cached.report.savings.caching.usd, cached.uncachedUsd - cached.usd],
    ['transform', transformed.report.savings.transform.usd, attached.usd - transformed.usd],
    ['escalation', escalated.report.savings.escalation.usd, transformed.usd - escalated.usd],
  ];
  const cells = savings.map(([name, reported, actual]) => [name, dollars(reported), dollars(actual)]);
  console.log(`${table(['Saved by', 'In the report', 'By the ledger'], cells)}\n`);
}

async function severalWorkers(trial: Trial): Promise<void> {
  print('Four workers', { Today: await runTrial({ ...trial, workers: 4 }) });
}

async function underTokenLimit(trial: Trial, release: string): Promise<void> {
  const limited = { ...trial, workers: 2, inputTokensPerMinute: INPUT_TOKENS_PER_MINUTE };
  print(`Two workers, ${whole(INPUT_TOKENS_PER_MINUTE)} input tokens a minute`, {
    'As released': await runTrial({ ...limited, main: release }),
    Today: await runTrial(limited),
  });
}

export const cost = (signal: AbortSignal): Command =>
  new Command('cost')
    .description('What one migration costs on the first release, and today with each saving in turn.')
    .option('--jobs <count>', 'files to migrate', count, 100)
    .option('--release <commit>', 'the commit to compare with, which is built in a temporary folder', '9a196f2')
    .addOption(new Option('--api <format>', 'the wire format').choices(Object.keys(MODELS)).default('anthropic'))
    .addOption(new Option('--only <part>', 'run one part').choices(Object.keys(PARTS)))
    .action(({ api, jobs, release, only }: Options) =>
      withRelease(release, async (main) => {
        for (const part of only ? [PARTS[only]] : Object.values(PARTS))
          await part({ api, jobs, workers: 1, signal }, main);
      }),
    );
