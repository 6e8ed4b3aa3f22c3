// Bundles the two programs: the launcher, and the agent that it sends to each host.
import {rm} from 'node:fs/promises';
import {build} from 'esbuild';

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  minify: true,
  logLevel: 'warning',
  loader: {'.py': 'text', '.sh': 'text'},
};

// Bundled CommonJS packages expect `require` and `__dirname`.
const commonJsGlobals = `import {createRequire as __createRequire} from 'node:module';
const require = __createRequire(import.meta.url), __dirname = '.';`;

await rm('dist', {recursive: true, force: true});
await Promise.all([
  build({...common, entryPoints: ['src/agent/main.ts'], outfile: 'dist/agent.cjs', format: 'cjs'}),
  build({
    ...common,
    entryPoints: {launch: 'src/cli/main.ts'},
    outdir: 'dist',
    format: 'esm',
    // Each dynamic import becomes a file of its own, so a command loads only what it uses.
    splitting: true,
    external: ['*.node', 'cpu-features'],
    banner: {js: commonJsGlobals},
  }),
]);
