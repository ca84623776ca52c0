import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, build, type Metafile, transform } from 'esbuild';
import { noticesFor } from './notices.ts';
import { coreAsOneChunk, englishZod, lazyBuiltIns, yamlAsModules } from './start-up-plugins.ts';

const root = fileURLToPath(new URL('..', import.meta.url));

/** Each dynamic import becomes a chunk, so a program loads only what it uses. */
const PROGRAM = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node24',
  supported: { using: true },
  minifyWhitespace: true,
  lineLimit: 400,
  legalComments: 'eof',
  plugins: [coreAsOneChunk(`${root}src`), englishZod, yamlAsModules, lazyBuiltIns],
  // These read files of their own at run time, so they stay in node_modules. The only other `dependencies`
  // are those that the library's types name; what is just bundled is a dev dependency.
  external: ['pg', 'pg-boss', '@grpc/grpc-js'],
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

async function bundleLibrary(): Promise<Metafile> {
  rmSync(`${root}dist/chunks`, { recursive: true, force: true });
  const { metafile } = await build({
    ...PROGRAM,
    entryPoints: ['src/index.ts'],
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    // Bundled CommonJS packages call require() for Node's built-ins.
    banner: {
      js: "const require=globalThis.process.getBuiltinModule('node:module').createRequire(import.meta.url);",
    },
  });
  return metafile;
}

/** As CommonJS, for bin/warm-require.js. esbuild splits only ES modules, so each chunk is converted afterwards. */
async function bundleCli(): Promise<Metafile> {
  const { metafile, outputFiles } = await build({
    ...PROGRAM,
    entryPoints: ['src/cli/main.ts'],
    outdir: 'dist/cli',
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.filename': '__filename' },
    write: false,
  });
  const { target, minifyWhitespace, lineLimit, legalComments } = PROGRAM;
  const style = { target, minifyWhitespace, lineLimit, legalComments };
  const supported = { ...PROGRAM.supported, 'dynamic-import': false };
  const converted = await Promise.all(
    outputFiles.map(async ({ path, text }) => ({
      path,
      // The code was written as modules, which are strict without saying so.
      ...(await transform(text, { ...style, supported, format: 'cjs', banner: '"use strict";' })),
    })),
  );
  rmSync(`${root}dist/cli`, { recursive: true, force: true });
  mkdirSync(`${root}dist/cli`, { recursive: true });
  for (const { path, code } of converted) writeFileSync(path, code);
  return metafile;
}

/** The dashboard, as the four files that the admin listener serves. */
async function bundleDashboard(): Promise<Metafile> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [
      { in: 'web/main.tsx', out: 'app' },
      { in: 'web/styles/index.css', out: 'app' },
      'web/index.html',
      'web/icon.svg',
    ],
    outdir: 'dist/web',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
  return metafile;
}

export async function bundle(): Promise<void> {
  const bundles = await Promise.all([bundleLibrary(), bundleCli(), bundleDashboard()]);
  writeFileSync(`${root}dist/third-party-licences.txt`, noticesFor(root, bundles));
}

if (import.meta.main) await bundle();
