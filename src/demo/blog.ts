import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { ErrandError } from '../base/errors.ts';
import { isInside } from '../base/paths.ts';
import { sleep } from '../base/timers.ts';
import { createScratchRemote, type Hook } from '../drill/scratch-remote.ts';
import { listen } from '../net/listen.ts';

export const DEPLOY_DELAY_MS = 2000;
const WATCH_MS = 250;
const FREEZE: Hook = ['pre-receive', 'echo "deploys are frozen" >&2; exit 1'];

export interface Blog {
  /** A bare repository. */
  remote: string;
  siteUrl: string;
  rejectPushes(rejecting: boolean): void;
  /** The subjects of the remote's commits, newest first. */
  log(): Promise<string[]>;
  close(): Promise<void>;
}

/** A git remote with a queue of topics, and a static site that deploys from it a while after each push. */
export async function openBlog(folder: string, topics: readonly string[]): Promise<Blog> {
  const [source, published] = [join(folder, 'source'), join(folder, 'site')];
  for (const path of [source, published]) mkdirSync(path, { recursive: true });
  writeFileSync(join(source, 'topics.txt'), `${topics.join('\n')}\n`);
  const remote = await createScratchRemote(join(folder, 'blog.git'), { source, message: 'Add topics' });

  const closing = new AbortController();
  const deploy = async (): Promise<void> => {
    for (let live = await remote.git('rev-parse', 'main'); ; await sleep(WATCH_MS, closing.signal)) {
      const tip = await remote.git('rev-parse', 'main');
      if (tip === live) continue;
      await sleep(DEPLOY_DELAY_MS, closing.signal);
      await remote.git(`--work-tree=${published}`, 'checkout', '--force', tip, '--', '.');
      live = tip;
    }
  };
  // A site that stops deploying shows in the receipt, so the error is only kept for `close`.
  const deploying = deploy().catch((error: unknown) => (closing.signal.aborted ? undefined : error));

  const site = createServer((request, response) => {
    try {
      const path = join(published, decodeURIComponent(new URL(request.url as string, 'http://site').pathname));
      const page = isInside(published, path) ? readFileSync(path) : undefined;
      response.writeHead(page ? 200 : 404, { 'content-type': 'text/plain; charset=utf-8' }).end(page);
    } catch {
      response.writeHead(404).end();
    }
  });
  return {
    remote: remote.path,
    siteUrl: `http://127.0.0.1:${await listen(site, '127.0.0.1', 0, 'another try')}`,
    rejectPushes: (rejecting) => remote.setHook(rejecting ? FREEZE : undefined),
    log: async () => (await remote.git('log', '--format=%s', 'main')).split('\n'),
    async close() {
      closing.abort();
      site.close().closeAllConnections();
      const failure = await deploying;
      if (failure instanceof ErrandError && !failure.message.includes('was killed')) throw failure;
    },
  };
}
