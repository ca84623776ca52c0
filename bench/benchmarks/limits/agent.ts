import { standInModel } from '../../support/model.ts';
import { cappedHome } from './capped.ts';

export const toolCall = (name, input) => `<tool_call>${JSON.stringify({ name, arguments: input })}</tool_call>\n`;

/** A capped home whose model does as it is told, and keeps what Errand sent it. */
export async function cappedAgent(config) {
  let [calls, heard] = [[], []];
  const model = await standInModel((body) => {
    heard = JSON.parse(body).messages;
    return heard.at(-1).role === 'user' && calls.length > 0 ? calls : undefined;
  });
  // In so long a context nothing is compacted or cut to fit, so only the limit under test acts.
  const errand = cappedHome({ model, config: { context_length: 100_000_000, ...config } });
  /** The messages of the last model request that `command` caused, else what it printed. */
  const hear = async (command, wanted = () => true) => {
    heard = [];
    const said = await command();
    const contents = heard.filter(wanted).map(({ content }) => content);
    return contents.length > 0 ? contents.join('\n') : said;
  };
  const chat = () => errand.says(['chat', '-q', 'Go on.']);
  /** The results of these tool calls, which are made in one turn. */
  const results = (list, command = chat) => {
    calls = list;
    return hear(command, ({ role }) => role === 'tool').finally(() => (calls = []));
  };
  return {
    ...errand,
    hear,
    chat,
    results,
    tool: (name, input) => () => results([toolCall(name, input)]),
    [Symbol.dispose]: model[Symbol.dispose],
  };
}
