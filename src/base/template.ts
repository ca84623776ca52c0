import { ErrandError } from './errors.ts';
import { didYouMean } from './suggest.ts';

/** Flat names such as `item.title`. */
export type TemplateValues = Readonly<Record<string, string>>;
export type Escaping = 'text' | 'path' | 'url' | 'header';

/** A name starts with a letter, so Go's `{{.Name}}` is plain text. So is anything after a backslash: `\{{name}}`. */
export const PLACEHOLDER_PATTERN = String.raw`(?<!\\)\{\{ {0,9}([A-Za-z][^{}\n]{0,100}?) {0,9}\}\}`;
const PLACEHOLDER = new RegExp(PLACEHOLDER_PATTERN, 'g');
const PLACEHOLDER_OR_VARIABLE = new RegExp(
  String.raw`${PLACEHOLDER_PATTERN}|\\\{\{|\$\{(?:env:)?([A-Za-z_]\w*)\}`,
  'g',
);

const ESCAPES: Record<Escaping, (value: string) => string> = {
  text: (value) => value,
  path: (value) => value.replace(/[/\\\p{Cc}]/gu, '-').replace(/^\.+/, (dots) => '_'.repeat(dots.length)),
  // URL parsers resolve a dot segment even when it is percent-encoded, so it is encoded twice.
  url: (value) => (/^\.{1,2}$/.test(value) ? value.replaceAll('.', '%252E') : encodeURIComponent(value.toWellFormed())),
  header: (value) => value.toWellFormed().replace(/[^\x20-\x7e]+/gu, encodeURIComponent),
};

/** Text as a template that renders to exactly that text. */
export function literal(text: string): string {
  return text.replace(/\{\{(?= *[A-Za-z])|(?<=\\)\{\{/g, '\\{{');
}

export function templateNames(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].map((match) => match[1] as string);
}

/** The `${VARIABLE}` names in a template. */
export function variableNames(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER_OR_VARIABLE)].flatMap((match) => match[2] ?? []);
}

export function lookUp(name: string, values: TemplateValues): string {
  if (Object.hasOwn(values, name)) return values[name] as string;
  throw new ErrandError(`{{${name}}} has no value here`, { fix: didYouMean(name, Object.keys(values)) || undefined });
}

/**
 * Fills `{{name}}`, and `${VARIABLE}` when `env` is given. Both happen in one pass, so a value that
 * itself looks like a placeholder or names a secret stays plain text.
 */
export function render(
  template: string,
  values: TemplateValues,
  escaping: Escaping = 'text',
  env?: NodeJS.ProcessEnv,
): string {
  return template.replace(PLACEHOLDER_OR_VARIABLE, (whole, name?: string, variable?: string) => {
    if (name !== undefined) return ESCAPES[escaping](lookUp(name, values));
    if (variable === undefined) return '{{';
    if (!env) return whole;
    const value = env[variable];
    if (value) return value;
    throw new ErrandError(`The variable ${variable} is not set`, { fix: `Run: errand config set ${variable} VALUE` });
  });
}

/** For showing a person: fills the placeholders that have a value, unescaped, and never a `${VARIABLE}`. */
export function preview(template: string, values: TemplateValues): string {
  return template.replace(PLACEHOLDER, (whole, name: string) =>
    Object.hasOwn(values, name) ? lookUp(name, values) : whole,
  );
}

/** Maps every string in a JSON value, leaving its keys and shape alone. */
export function mapStrings<T>(value: T, change: (text: string) => unknown): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((entry) => mapStrings(entry, change)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, mapStrings(entry, change)])) as T;
}
