import { stripVTControlCharacters, styleText } from 'node:util';
import { forTerminal } from '../base/text.ts';
import { globals } from './context.ts';
import { pasteable } from './pasteable.ts';

type Style = Parameters<typeof styleText>[0];

// Marks Errand's own colours, so that `print` can tell them from escape codes in outside text.
const OWN_ESCAPE = `\ue000${Math.random().toString(36).slice(2)}`;

const restore = (text: string): string => text.replaceAll(OWN_ESCAPE, '\u001b');

/** Colour for a terminal that shows it. */
export function paint(style: Style, text: string): string {
  return styleText(style, forTerminal(text)).replaceAll('\u001b', OWN_ESCAPE);
}

/** Writes without a newline. Control characters are shown, not obeyed. */
export function write(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(restore(forTerminal(text)));
}

export function print(text = ''): void {
  write(`${text}\n`);
}

/** A remark that is not the command's result. */
export function remark(text: string): void {
  write(`${text}\n`, process.stderr);
}

/** A command's result: `value` under `--json`, else the words. */
export function report(value: unknown, words: () => string): void {
  if (globals.json) process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
  else print(words());
}

export function printError(message: string, fix?: string): void {
  const mask = globals.mask ?? String;
  remark(mask(`errand: ${message}${fix ? `\n${pasteable(fix)}` : ''}`));
  if (globals.json) report({ error: mask(message), fix: fix && mask(fix) }, String);
}

/** Rows as aligned columns, under a dimmed header when one is given. */
export function table(rows: readonly string[][], header?: string[]): string {
  const all = header ? [header.map((title) => paint('dim', title)), ...rows] : rows;
  const widthOf = (cell = ''): number => [...stripVTControlCharacters(restore(cell))].length;
  const widths = (all[0] ?? []).map((_, column) =>
    all.reduce((widest, row) => Math.max(widest, widthOf(row[column])), 0),
  );
  return all
    .map((row) =>
      row
        .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
