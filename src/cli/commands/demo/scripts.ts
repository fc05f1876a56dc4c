// The scripts that the demo's batch migrates. They are shell scripts so that `verify` can run them on any machine.

/** Each folder's units, as multiples of its smallest. */
const UNITS = {
  clock: { seconds: 1, minutes: 60, hours: 3600, days: 86_400 },
  disk: { bytes: 1, kib: 1024, mib: 1024 ** 2, gib: 1024 ** 3 },
  length: { inches: 1, feet: 12, yards: 36 },
};

/** `expr` reads 08 as eight, and shell arithmetic refuses it as an octal number. The first prompt overlooks that. */
const ZERO_PADDED_UNITS = ['hours', 'minutes', 'feet'];

export const TWO_DIGITS_COMMENT = '# It takes two digits, with a leading zero if need be.';
export const GENERATED_COMMENT = '# Generated file.';

const GENERATED = 'length/inches-to-feet.sh';
const ALREADY_MIGRATED = 'length/yards-to-feet.sh';

export interface Script {
  path: string;
  header: string[];
  /** The code in the sample repository. */
  before: string[];
  /** The same code with shell arithmetic. */
  after: string[];
  example: { input: string; output: string };
}

type Code = Pick<Script, 'before' | 'after'> & { outputFor: (input: number) => string };

/** A conversion to a smaller unit. The batch's codemod knows this form. */
const multiplication = (factor: number): Code => ({
  before: [`echo \`expr "$1" \\* ${factor}\``],
  after: [`echo $(($1 * ${factor}))`],
  outputFor: (input) => `${input * factor}`,
});

/** A conversion to a larger unit, with the remainder. It needs an agent. */
const division = (divisor: number): Code => ({
  before: [`whole=\`expr "$1" / ${divisor}\``, `rest=\`expr "$1" % ${divisor}\``, 'echo "$whole" "$rest"'],
  after: [`whole=$(($1 / ${divisor}))`, `rest=$(($1 % ${divisor}))`, 'echo "$whole" "$rest"'],
  outputFor: (input) => `${Math.floor(input / divisor)} ${input % divisor}`,
});

type Unit = [name: string, size: number];

function scriptFor(folder: string, [from, fromSize]: Unit, [to, toSize]: Unit): Script {
  const path = `${folder}/${from}-to-${to}.sh`;
  const { before, after, outputFor } =
    fromSize > toSize ? multiplication(fromSize / toSize) : division(toSize / fromSize);
  const isPadded = ZERO_PADDED_UNITS.includes(from);
  const input = isPadded ? '08' : '100';
  return {
    path,
    header: [
      '#!/bin/sh',
      `# Converts ${from} to ${to}.`,
      ...(isPadded ? [TWO_DIGITS_COMMENT] : []),
      ...(path === GENERATED ? [GENERATED_COMMENT] : []),
    ],
    before: path === ALREADY_MIGRATED ? after : before,
    after,
    example: { input, output: outputFor(Number(input)) },
  };
}

export const SCRIPTS = Object.entries(UNITS).flatMap(([folder, sizes]) => {
  const units = Object.entries(sizes);
  return units.flatMap((from) => units.filter((to) => to !== from).map((to) => scriptFor(folder, from, to)));
});

export const textOf = (lines: string[]): string => `${lines.join('\n')}\n`;
