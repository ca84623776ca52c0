import { expect, onTestFinished, test, vi } from 'vitest';
import { startGateway } from '../../src/gateway/gateway.ts';
import { a2aGateway, caller } from '../support/a2a-server.ts';
import { cleanEnv } from '../support/cli.ts';
import { freePort } from '../support/http.ts';
import { scriptedModel } from '../support/model.ts';
import { answering, callerWith, inTurn } from '../support/peer.ts';
import { scratch } from '../support/scratch.ts';
import { testServices } from '../support/services.ts';

async function gateway(config, env, executor?) {
  const home = scratch({ 'config.yaml': config });
  const started = await startGateway({ home, env: cleanEnv(home, { A2A_PORT: '0', ...env }), executor });
  onTestFinished(() => started.stop());
  return started;
}

test.for(['jsonrpc', 'http+json', 'grpc'])(
  'a signed gateway with a token asks and is answered over %s',
  async (binding) => {
    const execute = async ({ text, attachments }) =>
      text.includes('Izmir') ? { text: 'Sunny', attachments } : { text: 'Which city?', state: 'input-required' };
    const grpcPort = await freePort();
    const env = { A2A_BEARER_TOKEN: 'shared-token', A2A_GRPC_PORT: String(grpcPort) };
    const { a2aUrl: url } = await gateway({ a2a: { sign_card: true } }, env, { execute });
    const origins = [`http://127.0.0.1:${grpcPort}`];
    const { peers } = await callerWith({ peer: { url, binding, origins, auth: { token: 'shared-token' } } });

    expect((await peers.discover('peer')).signature.state).toBe('verified');
    const asked = await peers.call('peer', 'Weather?');
    expect(asked).toMatchObject({ state: 'input-required', text: 'Which city?' });
    const attachments = [
      { kind: 'data', data: { days: 2 } },
      { kind: 'file', name: 'a.txt', base64: 'aGk=' },
    ];
    const answered = await peers.call('peer', 'Izmir', { contextId: asked.contextId, attachments });
    expect(answered).toMatchObject({
      state: 'completed',
      taskId: asked.taskId,
      text: expect.stringMatching(/^Sunny\n/),
      attachments,
    });
  },
);

test('an agent that calls itself in ever new contexts is stopped by the hop count', async () => {
  const port = await freePort();
  const model = await scriptedModel(({ messages }) =>
    messages.at(-1).role === 'tool'
      ? 'Done'
      : { calls: [{ name: 'a2a_call', input: { agent: 'self', message: 'Again' } }] },
  );
  const config = {
    ...model.config,
    a2a: { max_hops: 3 },
    a2a_agents: { self: { url: `http://127.0.0.1:${port}` } },
    platform_toolsets: { a2a: ['a2a'] },
  };
  const { services } = await gateway(config, { A2A_PORT: String(port) });
  expect((await services.peers.call('self', 'Start')).text).toBe('Done');
  expect((await services.peers.conversations()).filter(({ direction }) => direction === 'inbound')).toHaveLength(3);
  expect(JSON.stringify(model.calls)).toContain('the limit is 3');
});

test.for([
  ['A2A_PEER_TOKENS=ada:token-of-ada', 'not a public address'],
  ['', 'Scripted'],
])("a peer of a profile served on another's port with %j gets %j from loopback", async ([dotEnv, outcome]) => {
  const inner = await answering('Scripted reply');
  const calls = [
    { name: 'a2a_discover', input: { url: inner.url } },
    { name: 'a2a_call', input: { agent: inner.url, message: 'hi' } },
  ];
  const model = await scriptedModel(({ messages }) => (messages.at(-1).role === 'tool' ? 'Done' : { calls }));
  const host = await a2aGateway({
    config: { gateway: { platforms: { a2a: { agents: { desk: {} } } } } },
    files: { '.env': dotEnv, 'profiles/desk/config.yaml': { ...model.config, platform_toolsets: { a2a: ['a2a'] } } },
  });
  await caller(`${host.url}desk`, { authorization: 'Bearer token-of-ada' }).send('go');
  const results = model.calls[1].messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  expect(results).toEqual(calls.map(() => expect.stringContaining(outcome)));
  expect(inner.requests.length > 0).toBe(!dotEnv);
  await host.stop();

  const desk = await testServices({ home: host.home, profile: 'desk' });
  const discoverOn = (platform) =>
    inTurn(desk, (turn) => desk.peers.discover(inner.url, { turn }), { platform }).then(({ name }) => name, String);
  expect([await discoverOn('a2a'), await discoverOn('cli')]).toEqual([expect.stringContaining(outcome), 'Scripted']);
});

test('over gRPC an answer may pass its usual 4 MiB, and one over 16 MiB ends the call', async () => {
  const execute = vi.fn(async ({ text: mebibytes }) => {
    const base64 = Buffer.alloc(Number(mebibytes) * 1024 * 1024).toString('base64');
    return { text: '', attachments: [{ kind: 'file', mediaType: 'image/png', base64 }] };
  });
  const { a2aUrl: url } = await gateway({}, { A2A_GRPC_PORT: '0' }, { execute });
  const { peers } = await callerWith({ peer: { url, binding: 'grpc' } });
  expect((await peers.call('peer', '5')).text).toBe('[file: image/png, 5,242,880 bytes]');
  await expect(peers.call('peer', '17')).rejects.toThrow('its answer is over the limit of 16 MiB');
  expect(execute).toHaveBeenCalledTimes(2);
});
