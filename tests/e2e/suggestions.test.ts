import { expect, test } from 'vitest';
import { errandHome } from '../support/cli.ts';

const withEditor = () => errandHome({ 'profiles/editor/config.yaml': '' });
const printed = async (home, ...args) => {
  const { stdout, stderr } = await home.run(args);
  return stdout + stderr;
};

test.each([
  [['status'], 'Start it: errand -p editor gateway'],
  [['doctor'], 'Run: errand -p editor setup'],
  [['gateway', 'status'], 'errand -p editor gateway start'],
  [['cron', 'list'], 'errand -p editor cron create'],
  [['cron', 'run', 'nothing'], 'errand -p editor cron list'],
  [['cron', 'create', '@daily', 'Report'], 'Start one: errand -p editor gateway'],
])('what %j suggests names the profile', async (args, suggestion) => {
  const text = await printed(withEditor(), '-p', 'editor', ...args);
  expect(text).toContain(suggestion);
  expect(text).not.toMatch(/errand [a-z]/);
});

test('a suggestion has no -p when none was given, or when that profile is missing', async () => {
  const home = withEditor();
  expect(await printed(home, 'status')).toContain('Start it: errand gateway');
  expect(await printed(home, '-p', 'translator', 'status')).toContain('Create it: errand profile create translator');
});

test("a receipt's next step names the profile, and users' text and signed JSON do not change", async () => {
  const home = withEditor();
  const editor = (...args) => printed(home, '-p', 'editor', ...args);
  const name = "it's errand status";
  await editor('cron', 'create', '@daily', '--name', name, '--command', 'exit 1');
  await editor('cron', 'create', '@daily', '--name', 'echo', '--command', 'echo Run: errand status');
  expect(await editor('cron', 'run', 'echo')).toContain('Run: errand status');
  const { json: receipt } = await home.json(['-p', 'editor', 'cron', 'run', name]);
  expect(receipt.next).toBe(String.raw`errand cron run 'it'\''s errand status'`);
  const shown = await home.run(['-p', 'editor', 'receipt', 'verify', '-'], { input: JSON.stringify(receipt) });
  expect(shown).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(String.raw`Next: errand -p editor cron run 'it'\''s errand status'`),
  });
});
