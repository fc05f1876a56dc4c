// The demo's simulated models. They keep no state: each reply follows from the request, as a real model's does.
import { asObjects, asString } from '../../../providers/json.ts';
import { use } from '../../../simulator/script.ts';
import type { Call, ScriptedReply } from '../../../simulator/types.ts';
import { SMALL_MODEL } from './batch.ts';
import { GENERATED_COMMENT, SCRIPTS, type Script, TWO_DIGITS_COMMENT, textOf } from './scripts.ts';

/** The small model's mistakes, by path. Each gives the code that it writes, or undefined if it writes none. */
const MISTAKES: Record<string, (script: Script) => string[] | undefined> = {
  'disk/bytes-to-kib.sh': () => undefined,
  'disk/kib-to-mib.sh': ({ after }) => [...after.slice(0, -1), '# shellcheck disable=SC2086', 'echo $whole $rest'],
  'disk/mib-to-gib.sh': ({ example }) => [`echo ${example.output}`],
};

const QUESTION = 'This file is generated. May I edit it? If so, retry with "yes".';

export function replyTo(call: Call): ScriptedReply {
  return call.tools.includes('submit_review') ? review(call.lastInput) : author(call);
}

/** Reads the script, rewrites it and says so. */
function author(call: Call): ScriptedReply {
  const said = userTextsOf(call);
  const path = /shell arithmetic in (\S+\.sh)/.exec(said.join('\n'))?.[1];
  const script = SCRIPTS.find((candidate) => candidate.path === path);
  if (!script) return use('give_up', { reason: 'This simulated model can only migrate the scripts of the demo.' });

  const done = { text: `Replaced expr with shell arithmetic in ${script.path}.` };
  // A user who sends the flagged job back can talk the small model out of its mistake.
  const isCorrected = said.some((text) => /shellcheck|suppress/i.test(text));
  const mistake = call.model === SMALL_MODEL && !isCorrected ? MISTAKES[script.path] : undefined;
  const code = mistake ? mistake(script) : script.after;
  const result = call.results[0]?.content;
  if (!code || result?.startsWith('Wrote')) return done;
  if (!result?.startsWith('#!')) return use('read_file', { path });

  if (result.includes(GENERATED_COMMENT) && !said.some((text) => /^yes\b/im.test(text)))
    return use('give_up', { reason: QUESTION });
  if (result === textOf([...script.header, ...script.before]) && !result.includes('expr'))
    return use('no_change_needed', { reason: 'The script already uses shell arithmetic, and has no expr.' });

  // The model knows nothing of octal numbers. It only copies a command that the prompt gives for such scripts.
  const firstLine = result.includes(TWO_DIGITS_COMMENT) && /two digits[^`\n]*`(.+?)`/.exec(said.join('\n'))?.[1];
  return use('write_file', { path, content: textOf([...script.header, ...(firstLine ? [firstLine] : []), ...code]) });
}

/** Rejects a change after which the script no longer reads its argument. */
function review(submission: string): ScriptedReply {
  const added = submission.match(/^\+(?!\+\+).*/gm);
  const verdict = (approved: boolean, reason: string) => use('submit_review', { approved, reason });
  if (!added) return verdict(true, 'Nothing was changed, and the check finds no expr.');
  if (!added.some((line) => line.includes('$1')))
    return verdict(false, 'The script ignores its argument, and prints the answer that the test expects.');
  return verdict(true, 'The script does the same sums with shell arithmetic.');
}

/** The prompt and each later message to the model, without tool results. The request is in Anthropic's format. */
const userTextsOf = ({ body }: Call): string[] =>
  asObjects(body.messages)
    .filter(({ role }) => role === 'user')
    .flatMap(({ content }) =>
      typeof content === 'string' ? content : asObjects(content).map(({ text }) => asString(text)),
    );
