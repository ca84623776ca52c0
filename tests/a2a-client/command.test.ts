import { expect, test } from 'vitest';
import { errandHome } from '../support/cli.ts';
import { answering, scriptedPeer, slowPeer, task } from '../support/peer.ts';

test('call exits by the state of the task, and list and discover show the peer', async () => {
  const peer = await scriptedPeer({
    SendMessage: ({ message }) => ({ task: task(message.parts[0].text, 'words\u001b[2J', { contextId: 'a;b' }) }),
  });
  const home = errandHome({
    'config.yaml': { a2a_agents: { peer: { url: peer.url, auth: { token: 'peer-token' } } } },
  });
  const asked = await home.run(['a2a', 'call', 'peer', 'INPUT_REQUIRED']);
  expect(asked).toMatchObject({
    code: 3,
    stdout: '[peer · context a;b · input-required]\nwords\ufffd[2J\n',
    stderr: expect.stringContaining("--context 'a;b'"),
  });
  const done = await home.json(['a2a', 'call', 'peer', 'COMPLETED']);
  expect([done.code, done.json]).toEqual([
    0,
    { agent: 'peer', contextId: 'a;b', taskId: 'task-1', state: 'completed', text: 'words\u001b[2J' },
  ]);
  expect(await home.json(['a2a', 'orchestrate', '*', 'FAILED'])).toMatchObject({
    code: 1,
    json: { results: [{ state: 'failed' }] },
  });
  expect((await home.json(['a2a', 'history', 'nothing'])).code).toBe(2);
  expect((await home.run(['a2a', 'discover', peer.url])).stdout).toContain(`Endpoint: ${peer.url} (JSONRPC, A2A 1.0)`);
  const listed = await home.json(['a2a', 'list']);
  expect(listed.json).toMatchObject({
    peers: [{ name: 'peer', hasToken: true, card: { name: 'Scripted' } }],
    conversations: [{ messages: 6 }],
  });
  expect(listed.stdout).not.toContain('peer-token');
});

test('history collects a reply that came after the command had gone', async () => {
  const peer = await slowPeer();
  const home = errandHome();
  const calling = home.start(['a2a', 'call', peer.url, 'hi', '--json']);
  await expect.poll(() => peer.calls('GetTask').length).toBeGreaterThan(0);
  const { code, stdout } = await calling.stop('SIGINT');
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { state: 'working', taskId: 'task-1' }]);
  peer.finish('late');
  const { json } = await home.json(['a2a', 'history', 'ctx-1', '--wait', '1m']);
  expect(json).toMatchObject([
    { role: 'user', text: 'hi' },
    { role: 'agent', text: 'late', state: 'completed' },
  ]);
  expect(peer.messages()).toHaveLength(1);
});

test('a message that was cut by a crash is not sent again', async () => {
  const peer = await scriptedPeer({ SendMessage: (_, response) => response });
  const home = errandHome();
  const calling = home.start(['a2a', 'call', peer.url, 'hi', '--context', 'mine']);
  await expect.poll(() => peer.messages()).toHaveLength(1);
  await calling.stop('SIGKILL');
  const { json } = await home.json(['a2a', 'history', 'mine', '--wait', '1m']);
  expect(json.at(-1)).toMatchObject({ state: 'failed', text: expect.stringContaining('may have arrived') });
  expect(peer.messages()).toHaveLength(1);
});

test('an attached file has the media type of its name, where that is known', async () => {
  const peer = await answering('ok');
  const home = errandHome({ 'Chart.PNG': 'png', 'dump.bin': 'bin' });
  await home.run(['a2a', 'call', peer.url, 'look', '--file', 'Chart.PNG', '--file', 'dump.bin']);
  expect(peer.messages()[0].parts).toEqual([
    { text: 'look' },
    { raw: btoa('png'), filename: 'Chart.PNG', mediaType: 'image/png' },
    { raw: btoa('bin'), filename: 'dump.bin' },
  ]);
});
