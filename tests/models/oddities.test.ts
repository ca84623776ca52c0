import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { transcriptOf } from '../../src/agent/sessions.ts';
import { usageOf } from '../../src/agent/usage.ts';
import { agentOn, recordingTool } from '../support/turns.ts';
import { answering, call, chunk, events, says } from './wire.ts';

async function turnAgainst(...answers) {
  const [server, tool] = [await answering(...answers), recordingTool()];
  const agent = await agentOn({ model: server.model }, { tools: [tool] });
  return { server, tool, agent, ...(await agent.ask('Look it up')) };
}

describe('a whole tool call is run however it is framed', () => {
  const json = '{"key":"a"}';
  const pieces = [call('{"key"'), { index: 0, function: { arguments: ':"a"}' } }];
  test.each(
    Object.entries({
      'object arguments': events(chunk({ tool_calls: [call({ key: 'a' })] }, 'tool_calls')),
      'in pieces': events(...pieces.map((piece) => chunk({ tool_calls: [piece] })), chunk({}, 'tool_calls')),
      'finish reason stop': events(chunk({ tool_calls: [call(json)] }, 'stop')),
      'no finish reason before DONE': events(chunk({ tool_calls: [call(json)] }), '[DONE]'),
      'no id or index': events(chunk({ tool_calls: [call(json, { id: undefined, index: undefined })] }, 'stop')),
      'encoded twice': events(chunk({ tool_calls: [call(JSON.stringify(json))] }, 'stop')),
      'in a code fence': events(chunk({ tool_calls: [call(`\`\`\`json\n${json}\n\`\`\``)] }, 'stop')),
      'the old function_call': events(chunk({ function_call: call(json).function }, 'function_call')),
      'markup in the text': says(`One moment.\n<tool_call>\n{"name":"lookup","arguments":${json}}\n</tool_call>`),
      'a JSON body for a stream': { json: { choices: [{ message: { content: null, tool_calls: [call(json)] } }] } },
    }),
  )('%s', async (_, answer) => {
    const { server, tool, reply, streamed } = await turnAgainst(answer, says('42'));
    expect(tool.inputs).toEqual([{ key: 'a' }]);
    expect([reply, streamed]).toEqual([{ text: '42' }, '42']);
    const [asked, result] = server.requests[1].json.messages.slice(-2);
    expect(asked.tool_calls[0].function).toEqual({ name: 'lookup', arguments: json });
    expect(result).toEqual({ role: 'tool', tool_call_id: asked.tool_calls[0].id, content: 'found 42' });
  });
});

test.each(['{"key": "a', '[1]'])('the arguments %s are refused, and the history stays valid', async (input) => {
  const { server, tool, reply } = await turnAgainst(
    events(chunk({ tool_calls: [call(input)] }, 'stop')),
    says('Sorry'),
  );
  expect([tool.inputs, reply.text]).toEqual([[], 'Sorry']);
  const [asked, result] = server.requests[1].json.messages.slice(-2);
  expect(JSON.parse(asked.tool_calls[0].function.arguments)).toEqual({ unreadable_arguments: input });
  expect(result.content).toMatch(/was not run/);
});

test('quoted call markup is text, and thinking left in the text is not the reply', async () => {
  const quoted = 'Like so:\n```\n<tool_call>{"name":"lookup"}</tool_call>\n```';
  const { tool, reply, streamed } = await turnAgainst(says(`<think>Hm.</think>\n${quoted}`));
  expect([tool.inputs, reply.text, streamed]).toEqual([[], quoted, quoted]);
});

describe('an HTTP 200 that is not a whole answer fails, and stores nothing', () => {
  const half = chunk({ content: 'Half' });
  test.each([
    ['an error event', events(half, { error: { message: 'overloaded', code: 529 } }, '[DONE]'), /529: overloaded/],
    ['an error as text', events({ error: 'model crashed' }), /model crashed/],
    ['an error body', { json: { error: { message: 'no capacity' } } }, /no capacity/],
    ['an error as the finish reason', events(half, chunk({}, 'error'), '[DONE]'), /cut short/],
    ['a web page', { text: '<html>Sign in</html>' }, /not a chat completion.*Sign in/],
    ['a stream that just ends', events(half), /without a finish reason/],
    ['the token limit', events(half, chunk({}, 'length')), /model.max_tokens/],
    ['a call cut by the token limit', events(chunk({ tool_calls: [call('')] }, 'length')), /token limit/],
    ['a content filter', events(half, chunk({}, 'content_filter')), /content filter/],
    ['only white space', says(' \n'), /was empty/],
    ['broken markup', says('<tool_call>{"name": "look'), /broken tool call/],
    [
      'markup in the reasoning',
      events(chunk({ reasoning_content: '<tool_call>{"name":"lookup"}</tool_call>' }, 'stop')),
      /was empty/,
    ],
  ])('%s', async (_, answer, message) => {
    const { state, error, tool, agent, streamed } = await turnAgainst(answer);
    expect([state, tool.inputs, streamed]).toEqual(['failed', [], '']);
    expect(error).toMatch(message);
    expect(await transcriptOf(agent.store, 'session')).toEqual([]);
  });
});

test('reasoning fields go back unchanged, also after a restart, and to no other model', async () => {
  const detail = { type: 'reasoning.text', index: 0 };
  const signed = { extra_content: { google: { thought_signature: 'sig' } } };
  const { server, agent } = await turnAgainst(
    events(
      chunk({ reasoning_content: 'Let me ', reasoning_details: [{ ...detail, text: 'a' }] }),
      chunk({ reasoning_content: 'look. ', reasoning_details: [{ ...detail, text: 'b', signature: 's' }] }),
      chunk({ tool_calls: [call('{}', signed)] }, 'tool_calls'),
    ),
    says('42'),
  );
  await agent.close();
  const restarted = await agentOn({}, { home: agent.config.home.path });
  await restarted.ask('Again');
  await restarted.ask('Once more', { model: { model: 'other' } });
  const [sameTurn, laterTurn, otherModel] = server.requests.slice(1).map(({ json }) => json.messages[2]);
  expect(sameTurn).toMatchObject({
    reasoning_content: 'Let me look. ',
    reasoning_details: [{ ...detail, text: 'ab', signature: 's' }],
    tool_calls: [signed],
  });
  expect(laterTurn).toEqual(sameTurn);
  expect(Object.keys(otherModel)).toEqual(['role', 'content', 'tool_calls']);
});

test('tokens are counted as reported, estimated when not, and counted for an unusable answer', async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 64 } };
  const { agent, id } = await turnAgainst(
    events(chunk({ content: 'Hi' }, 'stop'), { usage }),
    says('word '.repeat(70)),
    events(chunk({ content: 'Hi' }, 'length'), { usage }),
  );
  const reported = { input: 100, output: 7, cached: 64, calls: 1 };
  expect(await usageOf(agent.store, { runId: id })).toEqual(reported);
  const estimated = await usageOf(agent.store, { runId: (await agent.ask('x'.repeat(3500))).id });
  expect(estimated.input).toBeGreaterThan(1000);
  expect(estimated.output).toBe(104);
  expect(await usageOf(agent.store, { runId: (await agent.ask('More')).id })).toEqual(reported);
});

/** Node's own server refuses to send some of these heads. */
const raw = (statusLine, headers, body) => (_, response) => {
  const head = [
    `HTTP/1.1 ${statusLine}`,
    ...headers,
    `content-length: ${Buffer.byteLength(body)}`,
    'connection: close',
  ];
  response.socket.end(Buffer.concat([Buffer.from(`${head.join('\r\n')}\r\n\r\n`), Buffer.from(body)]));
};

test.each([
  ['401 Не авторизован', /wants a key \(401: no\)/],
  ['999 Request denied', /answered 500: no/],
])('the status line "%s" is read as a refusal', async (statusLine, expected) => {
  const server = await answering(raw(statusLine, [], '{"error":{"message":"no"}}'));
  expect((await (await agentOn({ model: server.model })).ask('Hello')).error).toMatch(expected);
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('an answer and an error are read though they come in %s unasked', async (coding, compress) => {
  const headers = [`content-encoding: ${coding}`];
  const server = await answering(
    raw('200 OK', headers, compress(says('Hi').text)),
    raw('400 Bad Request', headers, compress('{"error":{"message":"no such model"}}')),
  );
  const agent = await agentOn({ model: server.model });
  expect(await agent.ask('Hello')).toMatchObject({ reply: { text: 'Hi' } });
  expect((await agent.ask('Again')).error).toContain('answered 400: no such model');
});
