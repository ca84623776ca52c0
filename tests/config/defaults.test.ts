import { expect, test } from 'vitest';
import { withDefaultsAsWritten } from '../../src/cli/config/defaults.ts';
import { settingsSchema } from '../../src/config/settings.ts';
import { errandHome } from '../support/cli.ts';

const named = { a2a_agents: { bob: { url: 'http://127.0.0.1:1' } }, mcp_servers: { notes: { command: 'notes' } } };

test('every default, as it is shown, means the same when it is written into the file', () => {
  const settings = settingsSchema.parse(named);
  expect(settingsSchema.parse(withDefaultsAsWritten(settings))).toEqual(settings);
});

test('config get shows what is written, or else the default in the unit of the file', async () => {
  const home = errandHome({ 'config.yaml': { terminal: { timeout: 5 } } });
  const get = async (key: string) => (await home.json(['config', 'get', key])).json;
  expect([await get('terminal.timeout'), await get('cron.script_timeout_seconds'), await get('retention')]).toEqual([
    5,
    3600,
    { transcripts: '90d', audit: 'forever' },
  ]);
});
