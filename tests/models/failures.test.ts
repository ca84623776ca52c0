import { expect, test } from 'vitest';
import { errandHome } from '../support/cli.ts';
import { freePort } from '../support/http.ts';
import { agentOn } from '../support/turns.ts';
import { answering, chunk, events, says } from './wire.ts';

const refusal = (status, headers = { 'retry-after': '0' }, message = 'no') => ({
  status,
  headers,
  json: { error: { message } },
});

test('a retry waits as long as Retry-After says', async () => {
  const server = await answering(refusal(429, { 'retry-after': '0.05' }), refusal(503), says('Hi'));
  const agent = await agentOn({ model: { ...server.model, max_retries: 2 } });
  expect((await agent.ask('Hello')).reply.text).toBe('Hi');
  expect(agent.logged.join().match(/"waitMs":\d+/g)).toEqual(['"waitMs":50', '"waitMs":0']);
});

test.each([
  ['a server error', refusal(500), 3],
  ['a bad request', refusal(400), 1],
  ['no credit', refusal(429, {}, 'insufficient_quota'), 1],
  ['an hour of Retry-After', refusal(429, { 'retry-after': '3600' }), 1],
])('%s ends after a bounded number of requests', async (_, answer, requests) => {
  const server = await answering(answer);
  const { error } = await (await agentOn({ model: { ...server.model, max_retries: 2 } })).ask('Hello');
  expect(error).toContain(`answered ${answer.status}`);
  expect(server.requests).toHaveLength(requests);
});

test('a restarted call withdraws its text', async () => {
  const server = await answering(events(chunk({ content: 'Wro' })), says('Right'));
  const { streamed, events: journalled } = await (await agentOn({ model: { ...server.model, max_retries: 1 } })).ask(
    'Hello',
  );
  expect(streamed).toBe('Right');
  expect(journalled.map(({ type }) => type).filter((type) => type.startsWith('text'))).toEqual([
    'text',
    'text-reset',
    'text',
  ]);
});

test('a fallback answers with its own key, and the failed model is rested', async () => {
  const [main, spare] = [await answering(refusal(500)), await answering(says('Spare'))];
  const agent = await agentOn(
    {
      model: { ...main.model, api_key: 'main-key' },
      fallback_providers: [{ provider: 'nobody', model: 'x' }],
      fallback_model: { provider: 'custom', model: 'small', base_url: spare.url, key_env: 'SPARE' },
    },
    { env: { SPARE: 'spare-key' } },
  );
  for (const text of ['One', 'Two']) expect((await agent.ask(text)).reply.text).toBe('Spare');
  expect(main.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer main-key']);
  expect(spare.requests[0]).toMatchObject({ headers: { authorization: 'Bearer spare-key' }, json: { model: 'small' } });
  expect(agent.logged.join()).toMatch(/left out.*nobody/);
});

test('a redirect is not followed with the key', async () => {
  const other = await answering(says('Hi'));
  const server = await answering({ status: 307, headers: { location: other.url }, text: 'Moved' });
  const { error } = await (
    await agentOn({ model: { ...server.model, provider: 'anthropic', api_key: 'secret-key' } })
  ).ask('Hello');
  expect(error).toContain('307');
  expect(other.requests).toEqual([]);
});

test('key_cmd is run again when its key is refused, and the key stays out of errors', async () => {
  const server = await answering(({ headers }) => refusal(401, {}, `bad ${headers.authorization}`));
  const model = { ...server.model, key_cmd: 'echo . >> "$ERRAND_HOME/n"; echo minted-$(grep -c . "$ERRAND_HOME/n")' };
  const { error } = await (await agentOn({ model })).ask('Hello');
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer minted-1', 'Bearer minted-2']);
  expect(error).toMatch(/refused the key.*\[redacted\].*key_cmd/);
});

test.each([
  ['cli', { timeout: 0.2 }, {}, 'model.timeout'],
  ['cron', {}, { HERMES_CRON_TIMEOUT: '0.2' }, 'HERMES_CRON_TIMEOUT'],
])('a silent model on %s fails at its inactivity limit', async (platform, settings, env, name) => {
  const server = await answering((_, response) => void response.write(events(chunk({ content: 'So' })).text));
  const { error } = await (await agentOn({ model: { ...server.model, ...settings } }, { env })).ask('Hello', {
    platform,
  });
  expect(error).toMatch(new RegExp(`sent nothing for 200ms.*${name}`));
});

test('chat -q against a dead endpoint prints one message with the fix', async () => {
  const model = { default: 'm', base_url: `http://127.0.0.1:${await freePort()}/v1` };
  const { code, stdout, stderr } = await errandHome({ 'config.yaml': { model } }).run(['chat', '-q', 'Hello']);
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(
    /^errand: No answer from the model at [^\n]*ECONNREFUSED[^\n]*\s*Check that it is running[^\n]*\n$/,
  );
});

test('an error that is too large is not read to its end', async () => {
  const server = await answering((_, response) => void response.writeHead(400).write(Buffer.alloc(17 << 20)));
  expect((await (await agentOn({ model: server.model })).ask('Hello')).error).toContain('over 16 MiB');
});
