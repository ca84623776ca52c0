// Node's compile cache is taken before a file runs, so each function is still compiled when it is first called, which
// is a quarter of a short command's time. This one is taken after a command has run, and holds those functions too.
const { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { basename, dirname, join } = process.getBuiltinModule('node:path');
const { Script } = process.getBuiltinModule('node:vm');

/** The cache only saves time, so a command goes on without it. */
function ifPossible(attempt) {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

/** V8 trusts these bytes, so they appear whole or not at all. */
function keep(script, cacheFile) {
  mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
  writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData(), { flush: true });
  renameSync(`${cacheFile}.${process.pid}`, cacheFile);
}

/**
 * Runs the CommonJS file `entry` and the chunks beside it, keeping their code in `cacheRoot` under `name`.
 * V8 compares only a source's length, so each chunk must have its content's hash in its name.
 */
export function warmRequire(entry, cacheRoot, name) {
  const isOurs = cacheRoot && ifPossible(() => statSync(cacheRoot).uid === process.getuid());
  const requirePackage = createRequire(entry);
  const loaded = new Map();
  const uncached = new Map();
  const load = (file) => {
    if (loaded.has(file)) return loaded.get(file).exports;
    const module = { exports: {} };
    loaded.set(file, module);
    const cacheFile = isOurs && file !== entry && join(cacheRoot, `errand-${name}`, basename(file));
    const cachedData = cacheFile ? ifPossible(() => readFileSync(cacheFile)) : undefined;
    const source = `(function(module,require,__filename){${readFileSync(file, 'utf8')}\n})`;
    const script = new Script(source, { filename: file, cachedData });
    if (cacheFile && (!cachedData || script.cachedDataRejected)) uncached.set(script, cacheFile);
    const require = (path) => (path.startsWith('.') ? load(join(dirname(file), path)) : requirePackage(path));
    try {
      script.runInThisContext()(module, require, file);
    } catch (error) {
      loaded.delete(file);
      throw error;
    }
    return module.exports;
  };
  process.once('exit', (code) => {
    // A command that failed may have run little of what it usually does.
    if (code === 0) for (const [script, cacheFile] of uncached) ifPossible(() => keep(script, cacheFile));
  });
  load(entry);
}
