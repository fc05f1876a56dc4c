import { steps, use } from '../src/simulator/script.ts';
import type { Script } from '../src/simulator/types.ts';

const TOOL_TURNS = 5;
export const CALLS_PER_JOB = TOOL_TURNS + 1;
const PROMPT_CHARACTERS = 4000;
const NOTE_CHARACTERS = 2000;

/** Agents that write five long notes and then finish: six calls each, with no work but the model's. */
export interface Workload {
  filler: string;
  /** Scale factors for the length of a job's text. Jobs cycle through them. */
  sizes: number[];
  /** Default: four bytes a token. */
  countTokens?: (text: string) => number;
}

export const EVEN: Workload = { filler: 'lorem ', sizes: [1] };

export const UNEVEN: Workload = { ...EVEN, sizes: [0.1, 1, 0.25, 5, 0.5, 0.1, 2] };

/** A token and a half for each character: twice what the bytes suggest, and six times what the length does. */
export const CHINESE: Workload = {
  filler: '水闸控制河流的流量',
  sizes: [1 / 3],
  countTokens(text) {
    const wide = (Buffer.byteLength(text) - text.length) / 2;
    return Math.ceil(wide * 1.5 + (text.length - wide) / 4);
  },
};

function textOf({ filler, sizes }: Workload, job: number, characters: number): string {
  const size = sizes[job % sizes.length] ?? 1;
  return filler.repeat(Math.ceil((characters * size) / filler.length));
}

export const promptsOf = (workload: Workload, jobs: number): string[] =>
  Array.from({ length: jobs }, (_, job) => `TASK:${job} ${textOf(workload, job, PROMPT_CHARACTERS)}`);

export const scriptOf = (workload: Workload): Script =>
  steps((task) =>
    Array.from({ length: TOOL_TURNS }, (_, turn) =>
      use('report_progress', {
        completed_steps: [`${turn} ${textOf(workload, Number(task), NOTE_CHARACTERS)}`],
        next_action: 'Write the next note',
      }),
    ),
  );
