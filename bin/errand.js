#!/usr/bin/env node
// Runs on whatever Node the host has, so this file and relaunch.js use nothing newer than Node 20.
if (Number.parseInt(process.versions.node, 10) >= 24) {
  const { enableCompileCache, getCompileCacheDir } = process.getBuiltinModule('node:module');
  enableCompileCache();
  if (process.env.ERRAND_RELAUNCHED && process.channel) {
    delete process.env.ERRAND_RELAUNCHED;
    // SIGKILL cannot be passed on, so the launcher's death is noticed through its channel.
    process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));
    process.channel.unref();
  }
  const { warmRequire } = await import('./warm-require.js');
  const { resolve } = process.getBuiltinModule('node:path');
  const words = process.argv.slice(2);
  const command = words.find((word, at) => /^[a-z0-9]+$/.test(word) && !/^(-p|--profile)$/.test(words[at - 1]));
  const name = words.includes('--help') || words.includes('-h') ? 'help' : (command ?? 'help');
  warmRequire(resolve(import.meta.dirname, '../dist/cli/main.cjs'), getCompileCacheDir(), name);
} else {
  const { relaunch } = await import('./relaunch.js');
  relaunch();
}
