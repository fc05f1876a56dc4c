import { Command } from 'commander';
import { stopRequested } from '../src/cli/signals.ts';
import { audit } from './audit.ts';
import { claudeCode } from './claude-code.ts';
import { cost } from './cost/command.ts';
import { dashboard } from './dashboard.ts';
import { gateway } from './gateway.ts';
import { landing } from './landing.ts';
import { largeFiles } from './large-files.ts';
import { describeMachine } from './machine.ts';
import { agents } from './scale/agents.ts';
import { batch } from './scale/batch.ts';
import { memory } from './scale/memory.ts';
import { overhead } from './scale/overhead.ts';
import { soak } from './scale/soak.ts';
import { stages } from './scale/stages.ts';
import { transcript } from './scale/transcript.ts';
import { update } from './scale/update.ts';
import { setup } from './setup.ts';
import { storm } from './storm/command.ts';
import { litellm } from './storm/litellm.ts';

const interruption = new AbortController();
void stopRequested().then(() => interruption.abort());
const { signal } = interruption;

const makers = [
  storm,
  cost,
  overhead,
  agents,
  batch,
  update,
  stages,
  transcript,
  memory,
  soak,
  landing,
  largeFiles,
  setup,
  gateway,
  audit,
];
const benchmarks = makers.map((make) => make(signal));
const program = new Command('npm run bench --').description(
  'Measures the built daemon against a simulated provider. With nothing named, it runs all but `claude-code`, `dashboard` and `litellm`.',
);
for (const command of [...benchmarks, claudeCode(signal), dashboard(signal), litellm(signal)]) {
  command.hook('preAction', () => console.log(`\n${command.name()}: ${command.description()}\n`));
  program.addCommand(command);
}

console.log(`The provider is simulated. ${describeMachine()}`);
try {
  if (process.argv.length > 2) await program.parseAsync();
  else for (const command of benchmarks) await command.parseAsync([], { from: 'user' });
} catch (error) {
  if (!signal.aborted) console.error(error);
  process.exitCode = signal.aborted ? 130 : 1;
}
