import { once } from 'node:events';
import { connect } from 'node:http2';
import { a2aCaller, HEADERS, message } from '../../support/a2a-caller.ts';
import { REPLY, standInModel } from '../../support/model.ts';
import { load } from '../../support/timing.ts';
import { cappedHome, HUGE, notePeak } from './capped.ts';
import { flood, upload } from './floods.ts';
import { refused } from './verdicts.ts';

const MOST_AT_WORK = 64;
const AT_ONCE = { returnImmediately: true };

/** The status and body of the answer to one more call. */
async function answerTo(caller, method, params) {
  const { statusCode, body } = await caller.post(method, params);
  return `${statusCode} ${await body.text()}`;
}

/** A gRPC message starts with its length, so the refusal needs none of its bytes. */
async function announceHugeMessage(url) {
  const session = connect(url);
  try {
    const { authorization } = HEADERS;
    const path = '/lf.a2a.v1.A2AService/SendMessage';
    const headers = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
    const call = session.request({ ...headers, authorization });
    const start = Buffer.alloc(64 * 1024);
    start.writeUInt32BE(HUGE, 1);
    call.write(start);
    const [answer] = await once(call, 'response');
    return decodeURIComponent(answer['grpc-message']);
  } finally {
    session.destroy();
  }
}

async function messageLimits(gateway, caller) {
  const send = (more) => () => answerTo(caller, 'SendMessage', { message: message('Hello.', more) });
  await refused('A2A body, 8 MiB', /^413/, () => upload(gateway.a2aUrl, flood(), HEADERS));
  const { supportedInterfaces } = await (await fetch(gateway.a2aUrl)).json();
  const grpc = supportedInterfaces.find(({ protocolBinding }) => protocolBinding === 'GRPC');
  const grpcUrl = `http://${grpc.url.replace(/^\w+:\/\//, '')}`;
  await refused('The same over gRPC', /larger than max.*8388608/, () => announceHugeMessage(grpcUrl));
  await refused('A2A nesting, 64', /nested more than 64/, () => upload(gateway.a2aUrl, ['['.repeat(8e6)], HEADERS));
  await refused('A2A parts, 256', /at most 256 parts/, send({ parts: Array(500_000).fill({ text: 'x' }) }));
  await refused('A2A hops, 8', /longer than 8/, send({ metadata: { 'errand.hops': 1e9 } }));
}

/** Each count is first filled to its limit with calls that must be taken. */
async function countLimits(gateway, caller) {
  const held = () => ({ message: message('Hold on.'), configuration: AT_ONCE });
  const { task } = await caller.call('SendMessage', held());

  const webhook = (id) => ({ taskId: task.id, id: `hook-${id}`, url: 'https://hooks.example.com/' });
  const register = 'CreateTaskPushNotificationConfig';
  for (let id = 0; id < 16; id++) await caller.call(register, webhook(id));
  await refused("A task's webhooks, 16", /can have 16 push configs/, () => answerTo(caller, register, webhook(16)));

  {
    await using listener = a2aCaller(gateway.a2aUrl, 5000);
    await load(5000, 32, async () => {
      const { statusCode, body } = await listener.post('SubscribeToTask', { id: task.id });
      body.on('error', () => {});
      if (statusCode !== 200) throw new Error(`A stream within the limit got ${statusCode}`);
    });
    await refused('Open streams, 5,000', /^429.*5000 streams/, () =>
      answerTo(caller, 'SubscribeToTask', { id: task.id }),
    );
  }

  await load(5000 + MOST_AT_WORK - 1, 32, () => caller.call('SendMessage', held()));
  await refused('Queued tasks, 5,000', /^429.*5000 tasks queued/, () => answerTo(caller, 'SendMessage', held()));
  await caller.call('GetTask', { id: task.id });
  notePeak(gateway);
}

async function rateLimits(caller) {
  const say = (contextId) => answerTo(caller, 'SendMessage', { message: message('Hello.', { contextId }) });
  await load(20, 1, () => caller.send('Hello.', REPLY, { contextId: 'one' }));
  await refused('Messages in a context, 20', /TASK_STATE_REJECTED.*20/, () => say('one'));
  await load(39, 8, () => caller.send('Hello.', REPLY));
  await refused('Messages in a minute, 60', /^429.*60 messages a minute/, () => say());
  await load(3000, 32, () => caller.call('ListTasks', { pageSize: 1 }));
  await refused('Other requests in a minute, 3,000', /^429.*3000 requests/, () => answerTo(caller, 'ListTasks', {}));
}

export async function a2aServerLimits() {
  const never = async function* () {
    yield await new Promise(() => {});
  };
  using model = await standInModel((body) => (body.includes('Hold on.') ? never() : undefined));
  {
    const errand = cappedHome({ model });
    Object.assign(errand.env, { A2A_GRPC_PORT: '0', ERRAND_DRAIN_TIMEOUT: '0' });
    await using gateway = await errand.startGateway();
    await using caller = a2aCaller(gateway.a2aUrl, 32);
    await messageLimits(gateway, caller);
    await countLimits(gateway, caller);
  }
  const errand = cappedHome({ model });
  // The other benchmarks raise these.
  delete errand.env.A2A_RATE_LIMIT;
  delete errand.env.A2A_MAX_PINGPONG_TURNS;
  await using gateway = await errand.startGateway();
  await using caller = a2aCaller(gateway.a2aUrl, 32);
  await rateLimits(caller);
}
