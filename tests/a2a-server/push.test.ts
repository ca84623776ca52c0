import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { pushSecret, signatureHeaders, sortedJson } from '../../src/a2a/server/push/signing.ts';
import { pushTarget } from '../../src/a2a/server/push/target.ts';
import { a2aGateway, caller, echo, eventually, steered } from '../support/a2a-server.ts';
import { serve } from '../support/http.ts';

const received = (hook, count) => eventually(() => expect(hook.requests).toHaveLength(count));

test('the body is in the form that Hermes receivers sign', () => {
  const status = { state: 'TASK_STATE_COMPLETED', message: { parts: [{ text: 'é' }] } };
  const body = sortedJson({ statusUpdate: { taskId: 'task-1', contextId: 'ctx-1', status } });
  expect(signatureHeaders('k', body, 0)['x-a2a-signature']).toBe(
    '2900351445a420dbf87c34368fc9f7ba792298b74406f2301718c13214747c67',
  );
  expect(sortedJson({ '😀': 0.00001, ｚ: 1.5, 10: null, 9: [] })).toBe('{"10": null, "9": [], "ｚ": 1.5, "😀": 1e-05}');
});

test("a push is signed, carries the caller's credentials, and is retried across a restart", async () => {
  let up = false;
  const hook = await serve(() => ({ status: up ? 200 : 503 }));
  const before = await a2aGateway({ executor: echo });
  const webhook = { url: hook.url, token: 'mine', authentication: { scheme: 'Bearer', credentials: 'let-me-in' } };
  const { id } = await before.begin('late reply', {}, { taskPushNotificationConfig: webhook });
  await eventually(() => expect(hook.requests).not.toEqual([]));
  await before.stop();
  up = true;
  const tried = hook.requests.length;
  const agent = await a2aGateway({ executor: echo, home: before.home });
  await received(hook, tried + 1);
  const { secret, source } = await pushSecret(agent.services);
  const sign = (text) => createHmac('sha256', secret).update(text).digest('hex');
  expect(source).toBe('generated');
  for (const { headers, text, json } of hook.requests) {
    expect(json.statusUpdate).toMatchObject({
      taskId: id,
      status: { state: 'TASK_STATE_COMPLETED', message: { parts: [{ text: 'late reply' }] } },
    });
    expect(headers).toMatchObject({
      authorization: 'Bearer let-me-in',
      'x-a2a-notification-token': 'mine',
      'x-a2a-delivery': hook.requests[0].headers['x-a2a-delivery'],
      'x-a2a-signature': sign(text),
      'x-a2a-signature-v2': sign(`${headers['x-a2a-timestamp']}.${text}`),
    });
  }
});

test('configs are created, read, listed and deleted, and a deleted one gets nothing', async () => {
  const hook = await serve(() => ({}));
  const executor = steered();
  const agent = await a2aGateway({ executor });
  const { id: taskId } = await agent.begin('go');
  const create = (id) => agent.result('CreateTaskPushNotificationConfig', { taskId, id, url: `${hook.url}/${id}` });
  const [kept, dropped] = [await create('a'), await create('b')];
  expect(await agent.result('GetTaskPushNotificationConfig', { taskId, id: 'b' })).toEqual(dropped);
  expect(await agent.result('ListTaskPushNotificationConfigs', { taskId, pageSize: 1 })).toEqual({
    configs: [kept],
    nextPageToken: 'b',
  });
  for (const _ of 'twice') await agent.result('DeleteTaskPushNotificationConfig', { taskId, id: 'b' });
  await agent.result('CancelTask', { id: taskId });
  await received(hook, 1);
  await agent.result('tasks/pushNotificationConfig/set', {
    taskId,
    pushNotificationConfig: { url: `${hook.url}/late` },
  });
  await received(hook, 2);
  expect(hook.requests).toMatchObject([
    { url: '/a', json: { statusUpdate: { status: { state: 'TASK_STATE_CANCELED' } } } },
    { url: '/late', json: { kind: 'task', status: { state: 'canceled' } } },
  ]);
});

test('with a token set, no push goes to loopback, by address or by name, for any agent on the port', async () => {
  const hook = await serve(() => ({}));
  const agent = await a2aGateway({
    config: { gateway: { platforms: { a2a: { agents: { desk: { profile: 'desk' } } } } } },
    files: { '.env': 'A2A_BEARER_TOKEN=shared-token', 'profiles/desk/config.yaml': {} },
  });
  const desk = await agent.services.openProfile('desk');
  await desk.dispatcher.stop();
  const peer = caller(`${agent.url}desk`, { authorization: 'Bearer shared-token' });
  const { id: taskId } = await peer.begin('go');
  for (const url of [hook.url, `http://localhost:${hook.port}`, 'file:///tmp/x'])
    expect((await peer.rpc('CreateTaskPushNotificationConfig', { taskId, url })).error.code).toBe(-32602);
  const { id } = await peer.result('CreateTaskPushNotificationConfig', {
    taskId,
    url: `http://hooks.test:${hook.port}`,
  });
  const target = pushTarget(desk, async () => [{ address: '127.0.0.1', family: 4 }]);
  await expect(target.send({ config: { taskId, id }, text: '{"statusUpdate": {}}', key: 'k' })).rejects.toThrow(
    'not a public address',
  );
  expect(hook.requests).toEqual([]);
});

test('a repeated message may name a new webhook, which hears of the first task', async () => {
  const hook = await serve(() => ({}));
  const agent = await a2aGateway({ executor: echo });
  const { id } = await agent.send('go', { messageId: 'm1' });
  await agent.send('go', { messageId: 'm1' }, { taskPushNotificationConfig: { url: hook.url } });
  await received(hook, 1);
  expect(hook.requests[0].json.statusUpdate.taskId).toBe(id);
});

test('a push to a host outside a2a.push_hosts is refused, and names that key', async () => {
  const hook = await serve(() => ({}));
  const agent = await a2aGateway({ executor: steered(), config: { a2a: { push_hosts: ['127.0.0.1'] } } });
  const { id: taskId } = await agent.begin('go');
  const pushTo = async (url) => {
    const { id } = await agent.result('CreateTaskPushNotificationConfig', { taskId, url });
    return pushTarget(agent.services).send({ config: { taskId, id }, text: '{"statusUpdate": {}}', key: url });
  };
  await expect(pushTo(`http://localhost:${hook.port}`)).rejects.toMatchObject({
    failure: 'refused',
    fix: 'Add it to a2a.push_hosts.',
  });
  await pushTo(hook.url);
  expect(hook.requests).toHaveLength(1);
});
