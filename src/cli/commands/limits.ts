import type { Client } from '../../client/client.ts';
import { step } from '../../client/next-steps/steps.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { LimitsView } from '../../reports/limits.ts';
import { describeLimits } from '../format/describe-limits.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

export interface LimitsOptions extends JsonOption {
  provider?: string;
  model?: string;
}

/** `sluice limits [NAME=VALUE...]`: shows the limits, after changing any that are given. */
export async function limits(client: Client, settings: string[], options: LimitsOptions): Promise<void> {
  const view =
    settings.length === 0
      ? await client<LimitsView>('GET', '/v1/limits')
      : await client<LimitsView>('PATCH', '/v1/limits', toLimitsPatch(settings, options));
  printResult(options, view, describeLimits(view));
  const isParked = Object.values(view.providers).some(({ parked }) => parked);
  printSteps(options, [...(view.paused ? [step.resumeDaemon()] : isParked ? [step.probe()] : []), step.overview()]);
}

function toLimitsPatch(settings: string[], { provider, model }: LimitsOptions): object {
  if (model && !provider) throw new SetupError('--model needs --provider, to say which provider serves the model.');
  const fields = Object.fromEntries(
    settings.map((setting) => {
      const [, name = '', value] = /^([\w-]+)=(default|\d[\d_]*(?:\.\d+)?)$/.exec(setting) ?? [];
      if (!value)
        throw new SetupError(
          `"${setting}" is not a limit. Write NAME=NUMBER, such as max_concurrent=20, or NAME=default.`,
        );
      return [name.replaceAll('-', '_'), value === 'default' ? null : Number(value.replaceAll('_', ''))];
    }),
  );
  if (!provider) return fields;
  return { providers: { [provider]: model ? { models: { [model]: fields } } : fields } };
}
