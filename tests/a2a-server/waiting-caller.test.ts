import { expect, test } from 'vitest';
import { a2aGateway, caller, echo, eventually, replyOf, steered, userMessage } from '../support/a2a-server.ts';
import { errandHome } from '../support/cli.ts';
import { scriptedModel } from '../support/model.ts';

// The first message of a caller that waits is granted as it is stored, without passing through the queue.

async function steeredGateway(config = {}) {
  const executor = steered();
  return { ...(await a2aGateway({ executor, config })), executor };
}

test('a cancel ends the wait, and frees the place for a queued task', async () => {
  const { send, begin, result, executor } = await steeredGateway({ a2a: { max_concurrent_tasks: 1 } });
  const waiting = send('one');
  const { turn } = await executor.next();
  await begin('two');
  await result('CancelTask', { id: turn.metadata.taskId });
  expect((await waiting).status.state).toBe('TASK_STATE_CANCELED');
  expect((await executor.next()).turn.text).toBe('two');
});

test('the work outlives a caller that hangs up, and its repeat gets the one answer', async () => {
  const { url, send, executor } = await steeredGateway();
  const hangUp = new AbortController();
  const params = { message: userMessage('one', { messageId: 'm1' }) };
  const first = fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params }),
    signal: hangUp.signal,
  });
  const { finish } = await executor.next();
  hangUp.abort();
  await expect(first).rejects.toThrow('abort');
  const again = send('one', { messageId: 'm1' });
  finish('Done.');
  expect([replyOf(await again), executor.turns.length]).toEqual(['Done.', 1]);
});

test('the next message in its context waits for it', async () => {
  const { send, begin, get, executor } = await steeredGateway();
  const waiting = send('one');
  const { turn, finish } = await executor.next();
  const next = await begin('two', { contextId: turn.metadata.contextId });
  expect((await get(next.id)).status.state).toBe('TASK_STATE_SUBMITTED');
  finish('Done.');
  expect(await waiting).toEqual(await get(turn.metadata.taskId));
  expect((await executor.next()).turn.text).toBe('two');
});

test('a gateway that stops hands it to the next', async () => {
  const { send, stop, home, executor } = await steeredGateway();
  const waiting = send('one').catch(() => {});
  const { turn } = await executor.next();
  await Promise.all([stop(), waiting]);
  const next = await a2aGateway({ home, executor: echo });
  expect(replyOf(await next.reach(turn.metadata.taskId, 'COMPLETED'))).toBe('one');
});

test('after SIGKILL it is taken over, and its repeat gets the answer', async () => {
  const model = await scriptedModel((_, call) => (call === 1 ? new Promise(() => {}) : 'Done.'));
  const home = errandHome({ 'config.yaml': model.config }, { A2A_PORT: '0' });
  const ask = ({ urls }) => caller(urls.a2a).send('one', { messageId: 'm1' });
  const gateway = await home.gateway();
  const cut = expect(ask(gateway)).rejects.toThrow('fetch failed');
  await eventually(() => expect(model.calls).toHaveLength(1));
  await Promise.all([gateway.stop('SIGKILL'), cut]);
  expect([replyOf(await ask(await home.gateway())), model.calls.length]).toEqual(['Done.', 2]);
});
