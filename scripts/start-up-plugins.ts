import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join, relative, resolve } from 'node:path';
import type { Plugin } from 'esbuild';

/**
 * esbuild makes a chunk for each set of lazy imports that share some code, which cuts what every command needs
 * into a hundred files, and Node spends longer finding them than running them. When each lazy import of our own
 * needs all of the services, they stay in one.
 */
export function coreAsOneChunk(src: string): Plugin {
  const importCore = `import ${JSON.stringify(join(src, 'gateway', 'services.ts'))};`;
  return {
    name: 'core-as-one-chunk',
    setup(build) {
      build.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, resolveDir }) =>
        kind === 'dynamic-import' ? { namespace: 'lazy', path: relative(src, resolve(resolveDir, path)) } : undefined,
      );
      build.onLoad({ namespace: 'lazy', filter: /./ }, ({ path }) => ({
        contents: `${importCore} export * from ${JSON.stringify(join(src, path))};`,
        resolveDir: src,
      }));
      // Commands are imported by a pattern, which no plugin gets to resolve.
      build.onLoad({ namespace: 'file', filter: /[/\\]cli[/\\]commands[/\\][^/\\]+\.ts$/ }, async ({ path }) => ({
        contents: importCore + (await readFile(path, 'utf8')),
        loader: 'ts',
      }));
    },
  };
}

/** Its build for Node is CommonJS, of which nothing can be left out and everything is run. */
export const yamlAsModules: Plugin = {
  name: 'yaml-as-modules',
  setup(build) {
    build.onResolve({ filter: /^yaml$/ }, () => ({
      path: join(createRequire(import.meta.url).resolve('yaml/package.json'), '../browser/index.js'),
      sideEffects: false,
    }));
  },
};

/** Half of zod is its messages in other languages, which nothing here selects. */
export const englishZod: Plugin = {
  name: 'english-zod',
  setup(build) {
    build.onLoad({ filter: /[/\\]zod[/\\]v4[/\\]locales[/\\]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

const BUILT_INS = /^(node:)?(child_process|crypto|fs|http|os|process|util)$/;
// These take milliseconds to load, and many commands call nothing in them.
const LOADED_ON_USE = new Set(['child_process', 'crypto', 'os']);

const standInFor = (value: string): string =>
  `new Proxy(() => {}, { apply: (_, __, args) => ${value}(...args), get: (_, key) => ${value}[key] })`;

/** Only the exports that the importer uses survive, so only those are read. */
function readerOf(name: string, onUse: boolean): string {
  const exports = Object.entries(process.getBuiltinModule(name) as object).map(([key, value], at) => {
    const isPlainFunction = typeof value === 'function' && /^[a-z]/.test(key);
    const read = onUse && isPlainFunction ? standInFor(`builtIn().${key}`) : `builtIn().${key}`;
    return `const _${at} = /* @__PURE__ */ (() => ${read})(); export { _${at} as ${key} };`;
  });
  return `let loaded; const builtIn = () => (loaded ??= process.getBuiltinModule('${name}'));
    export default /* @__PURE__ */ (() => ${onUse ? standInFor('builtIn()') : 'builtIn()'})(); ${exports.join('')}`;
}

/** Importing a built-in reads all its exports, and some load much when read, such as the WebSocket in `node:http`. */
export const lazyBuiltIns: Plugin = {
  name: 'lazy-built-ins',
  setup(build) {
    build.onResolve({ filter: BUILT_INS }, ({ kind, path, importer }) => {
      if (kind !== 'import-statement') return undefined;
      const name = path.replace('node:', '');
      // Other packages may do more with an export than call it.
      const onUse = LOADED_ON_USE.has(name) && !/node_modules[/\\](?!commander)/.test(importer);
      // A reader for each importer, so that what one reads is not read wherever another is loaded.
      const reader = `${name} for ${relative(process.cwd(), importer)}`;
      return { namespace: 'built-in', path: reader, pluginData: { name, onUse } };
    });
    build.onLoad({ namespace: 'built-in', filter: /./ }, ({ pluginData: { name, onUse } }) => ({
      contents: readerOf(name, onUse),
    }));
  },
};
