import { Ajv2019 } from 'ajv/dist/2019.js';
import {
  Ajv2020,
  type ErrorObject,
  type KeywordDefinition,
  MissingRefError,
  type Options,
  type ValidateFunction,
} from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { sortKeys } from '../text.ts';

export type JsonSchema = Record<string, unknown>;
type Draft = typeof Ajv2019 | typeof Ajv2020;

/** Draft 2019-09 kept the keywords of the drafts before it, so it reads those too. */
const OLDER_DRAFT = /^https?:\/\/json-schema\.org\/(draft-0[467]|draft\/2019-09)\/schema#?$/;
const LATEST_DRAFT = /^https?:\/\/json-schema\.org\/(draft\/2020-12\/)?schema#?$/;

/** Keywords that Ajv does not list, and that schema generators write. Any other unknown one is probably a typo. */
const ANNOTATION =
  /^(x-.*|\$anchor|discriminator|example|externalDocs|enumNames|(markdown|enum)Descriptions?|propertyOrdering)$/;

const metaValidators = new Map<Draft, ValidateFunction>();

function metaValidatorOf(Ajv: Draft): ValidateFunction {
  if (!metaValidators.has(Ajv)) {
    const ajv = new Ajv();
    metaValidators.set(Ajv, ajv.getSchema(ajv.defaultMeta() as string) as ValidateFunction);
  }
  return metaValidators.get(Ajv) as ValidateFunction;
}

/** Describes an error in one line, which starts with a JSON pointer, or with `root` for the whole value. */
export function describeError({ instancePath, message, params }: ErrorObject, root: string): string {
  const subject = params.additionalProperty ?? params.unevaluatedProperty ?? params.propertyName;
  const values: unknown = subject ?? params.allowedValues ?? params.allowedValue;
  return `${instancePath || root} ${message}${values === undefined ? '' : `: ${JSON.stringify(values)}`}`;
}

function draftsFor($schema: unknown): [Draft, ...Draft[]] {
  if ($schema === undefined) return [Ajv2020, Ajv2019];
  if (typeof $schema === 'string' && LATEST_DRAFT.test($schema)) return [Ajv2020];
  if (typeof $schema === 'string' && OLDER_DRAFT.test($schema)) return [Ajv2019];
  throw new Error('`$schema` must name draft 07, 2019-09 or 2020-12. Correct it, or leave it out');
}

/** Returns the newest draft in which the schema is valid, or throws. It takes time linear in the schema's size. */
export function draftOf(schema: JsonSchema): Draft {
  const drafts = draftsFor(schema.$schema);
  const draft = drafts.find((candidate) => metaValidatorOf(candidate)(schema));
  if (draft) return draft;
  const [error] = metaValidatorOf(drafts[0]).errors as [ErrorObject];
  throw new Error(describeError(error, 'The schema'));
}

/** `\p{L}` needs Unicode mode, but that mode rejects needless escapes such as `\_`, which people often write. */
const regExp = (pattern: string): RegExp =>
  new RegExp(pattern, /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(pattern) ? 'u' : '');

/** Ajv has no option that allows some unknown keywords, so this turns its warning about the others into an error. */
function refuseUnknownKeyword(warning: unknown): void {
  const keyword = /^strict mode: unknown keyword: "(.*)"$/s.exec(String(warning))?.[1];
  if (keyword !== undefined && !ANNOTATION.test(keyword))
    throw new Error(`"${keyword}" is not a keyword of JSON Schema. Correct it, or start an annotation with "x-"`);
}

const OPTIONS: Options = {
  allErrors: true,
  ownProperties: true,
  // `draftOf` has checked the schema. Without the meta-schemas an instance is cheap, so each schema gets its own.
  meta: false,
  validateSchema: false,
  inlineRefs: false,
  multipleOfPrecision: 9,
  strict: false,
  strictSchema: 'log',
  strictNumbers: true,
  logger: { log: () => {}, warn: refuseUnknownKeyword, error: () => {} },
  code: { optimize: false, regExp: Object.assign(regExp, { code: 'regExp' }) },
};

/** Ajv's own compares every pair of items, and throws if an item has a field such as `valueOf`. */
const UNIQUE_ITEMS: KeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  errors: false,
  error: { message: 'must NOT have duplicate items' },
  validate: (isOn: boolean, items: unknown[]) =>
    !isOn || new Set(items.map((item) => JSON.stringify(item, sortKeys))).size === items.length,
};

/** A reviver for `JSON.parse`. Ajv skips a property named `__proto__`, but does check it against a pattern. */
function withProtoAsPattern(_key: string, value: { properties?: object; patternProperties?: object } | null): unknown {
  const proto = Object.getOwnPropertyDescriptor(value?.properties ?? {}, '__proto__');
  return proto ? { ...value, patternProperties: { ...value?.patternProperties, '^__proto__$': proto.value } } : value;
}

/** Compiles a schema, or throws an error that says what is wrong with it. It never fetches a `$ref`. */
export function compile(schema: JsonSchema, Ajv: Draft): ValidateFunction {
  const ajv = formats
    .default(new Ajv(OPTIONS))
    .removeKeyword('$async')
    .removeKeyword('uniqueItems')
    .addKeyword(UNIQUE_ITEMS);
  const text = JSON.stringify(schema);
  // An unknown format is only an annotation, but Ajv would refuse it.
  for (const [, format = ''] of text.matchAll(/"format":"([^"]*)"/g)) ajv.formats[format] ??= true;
  try {
    return ajv.compile(JSON.parse(text, withProtoAsPattern) as JsonSchema);
  } catch (cause) {
    if (!(cause instanceof MissingRefError)) throw cause;
    throw new Error(
      `The \`$ref\` "${cause.missingRef}" names nothing in this schema, and nothing is fetched. Put its target in \`$defs\``,
      { cause },
    );
  }
}
