import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import * as z from 'zod';

/** A small server on the official SDK. Run as a program, it serves stdio. */
export function mcpServer() {
  const server = new McpServer({ name: 'notes', version: '1' });
  const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });
  server.registerTool('add-up', { inputSchema: { a: z.number(), b: z.number() } }, ({ a, b }) => text(a + b));
  server.registerTool('variables', {}, () => text(`${process.env.GIVEN},${process.env.OTHER_TOKEN}`));
  server.registerTool('fail', {}, () => ({ ...text('no such note'), isError: true }));
  server.registerTool('repeat', { inputSchema: { times: z.number() } }, ({ times }) => text('é'.repeat(times)));
  server.registerTool('crash', {}, () => process.exit(1));
  server.registerResource('note', 'note://1', {}, ({ href }) => ({ contents: [{ uri: href, text: 'first note' }] }));
  return server;
}

if (import.meta.main) {
  console.log('A banner that is no message');
  await mcpServer().connect(new StdioServerTransport());
}
