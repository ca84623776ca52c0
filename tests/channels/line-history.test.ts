import { join } from 'node:path';
import { expect, test } from 'vitest';
import { storedHistory } from '../../src/cli/chat/keyboard.ts';
import { scratch } from '../support/scratch.ts';

test('a longer history file gives its last 1,000 lines, newest first', () => {
  const folder = scratch({ chat_history: Array.from({ length: 1500 }, (_, at) => `line ${at}\n`).join('') });
  const history = storedHistory(join(folder, 'chat_history'));
  expect([history.length, history[0], history.at(-1)]).toEqual([1000, 'line 1499', 'line 500']);
});
