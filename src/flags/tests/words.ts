/** Reduces test code to the words that survive a rewrite in another framework or language. */

import { sumBy } from '../../jobs/collections.ts';
import type { Range, Source } from '../source.ts';

export interface Word {
  text: string;
  kind: keyof typeof WEIGHTS;
}

/** What a test calls says most about it, and the names of its variables say least. */
const WEIGHTS = { call: 3, literal: 2, name: 1 };

const KEYWORDS = `async await const let var val fun func fn def function void public private internal static final new return
  if else for in of range try catch except finally with as throws throw self this mut pub class it is not and or lambda
  int long string bool boolean task true false null nil none undefined unit t`;
const FRAMEWORK_WORDS = `test tests describe each fact theory testmethod testing pytest mark parametrize parameterizedtest
  require to be that equal equals equalto eq deepequal strictequal deepstrictequal areequal same done raises
  shallow mount render wrapper screen container find text simulate fireevent userevent exists state props instance dive errorf fatalf fatal fail
  e ex exc excinfo exception caught thrown message str match instanceof isinstance length len size
  have been called calledonce calledwith calledoncewith call args sinon deep eql exist lengthof`;
const IGNORED = new Set(`${KEYWORDS} ${FRAMEWORK_WORDS}`.split(/\s+/));
const MATCHER =
  /^(?:assert|expect(?!ed)|should|to(?:be|equal|strict|have|throw|match|contain)|(?:get|query|find)(?:all)?by(?:text|role|testid|label))/;

const NUMBER_SUFFIX = /(?<=\d)(?:[lfdmn]|[iuf](?:8|16|32|64|size))$/;

export function wordsIn(source: Source, { start, end }: Range): Word[] {
  const words: Word[] = [];
  for (const match of source.text.slice(start, end).matchAll(/[\p{L}\d_]+/gu)) {
    const at = start + match.index;
    const plain = match[0].toLowerCase().replaceAll('_', '');
    if (source.code[at] === ' ' || /^\d/.test(plain)) {
      // `toHaveLength(1)` says only that something exists.
      if (source.match(/(?<=Length(?:Of)?\()1\)/y, at)) continue;
      words.push({ text: plain.replace(NUMBER_SUFFIX, ''), kind: 'literal' });
    } else if (!MATCHER.test(plain)) {
      // Kotlin and C# write `name` where Java writes `getName()`.
      const text = /^(?:get|set|is|has)[A-Z]/.test(match[0]) ? plain.replace(/^(?:get|set|is|has)/, '') : plain;
      const called = source.code[at + match[0].length] === '(' || source.match(/(?<=[( ]<)[A-Z]/y, at);
      if (!IGNORED.has(text)) words.push({ text, kind: called ? 'call' : 'name' });
    }
  }
  return words;
}

/** The words of a test's name: `adds`, `two` for `testAddsTwo`, `test_adds_two` and `'should adds two'` alike. */
export const nameWords = (name: string): string[] =>
  (name.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}]+|\d+/gu) ?? [])
    .map((word) => word.toLowerCase())
    .filter((word) => word !== 'test' && word !== 'should');

/** Equal for two pieces of code that have the same words, in any order. */
export const signature = (words: Word[]): string =>
  words
    .map(({ text }) => text)
    .toSorted()
    .join(' ');

export const distinct = (words: Word[]): Word[] => [...new Map(words.map((word) => [word.text, word])).values()];

export const weight = (words: Word[]): number => sumBy(words, ({ kind }) => WEIGHTS[kind]);

/** The share of `words`, by weight, that passes `found`. It is 1 for no words. */
export const share = (words: Word[], found: (word: Word) => boolean): number =>
  words.length === 0 ? 1 : weight(words.filter(found)) / weight(words);
