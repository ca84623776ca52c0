import { cappedAgent } from './agent.ts';
import { MIB } from './capped.ts';
import { after, asEvents, asJson, flood, floodServer } from './floods.ts';
import { cut, FILLER, refused } from './verdicts.ts';

const TOOLS = {
  long: (answer) => answer({ content: [{ type: 'text', text: FILLER.repeat(4 * MIB) }] }),
  endless_body: () => undefined,
  endless_event: () => asEvents(after('data: ', flood())),
};

function mcpAnswer({ method: verb, body }) {
  if (verb !== 'POST') return { status: 405, pieces: [] };
  const { id, method, params } = JSON.parse(body);
  const answer = (result) => asJson({ jsonrpc: '2.0', id, result });
  if (method === 'initialize')
    return answer({ ...params, capabilities: { tools: {} }, serverInfo: { name: 'floods', version: '1' } });
  if (method === 'tools/list')
    return answer({ tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: 'object' } })) });
  return method === 'tools/call' ? TOOLS[params.name](answer) : { status: 202, pieces: [] };
}

export async function mcpLimits() {
  using server = await floodServer(mcpAnswer);
  using remote = await cappedAgent({ mcp_servers: { remote: { url: server.url } } });
  await cut("An MCP tool's result, 100,000 characters", 100_000, remote.tool('mcp__remote__long', {}));
  await refused("An MCP server's answer, 16 MiB", /over 16 MiB/, remote.tool('mcp__remote__endless_body', {}));
  await refused('The same as one event', /over 16 MiB/, remote.tool('mcp__remote__endless_event', {}));
  using local = await cappedAgent({ mcp_servers: { local: { command: 'cat', args: ['/dev/zero'] } } });
  await refused("A local MCP server's line, 16 MiB", /over 16 MiB/, () => local.says(['tools', 'list']));
}
