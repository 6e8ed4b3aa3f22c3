// Bundles the two programs: the launcher, and the agent that it sends to each host.
// The benchmark gives another folder for them, and a file to take the place of the local transport.
import {mkdirSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {setFlagsFromString} from 'node:v8';
import {Script} from 'node:vm';
import {build} from 'esbuild';

const [folder = 'dist', localTransport] = process.argv.slice(2);

/** Each of these is large, and has a bundle of its own that only the commands which use it load. */
const HEAVY_PACKAGES = ['ssh2', 'execa', 'yaml', 'ora', 'string-width'];

async function bundle(options) {
  const {outputFiles} = await build({
    ...{
      bundle: true,
      platform: 'node',
      target: 'node20',
      format: 'cjs',
      minify: !process.env.READABLE,
      write: false,
    },
    loader: {'.py': 'text', '.sh': 'text'},
    // A dynamic import then runs its module on first use, without Node's slow loader for ES modules.
    supported: {'dynamic-import': false},
    define: {'import.meta.dirname': '__dirname', 'import.meta.url': '"file:///"'},
    external: ['*.node', 'cpu-features', 'bundle:*'],
    logLevel: 'warning',
    ...options,
  });
  return outputFiles[0].text;
}

/** In the form that bin/launch, and the agent's loader in bootstrap.ts, expect. */
function writeWithBytecode(name, code) {
  const source = `(function (module, exports, require, __dirname) {${code}\n})`;
  // V8 would otherwise leave each function to be compiled at its first call.
  setFlagsFromString('--no-lazy');
  const script = new Script(source, {filename: `${name}.js`});
  setFlagsFromString('--lazy');
  writeFileSync(join(folder, `${name}.js`), source);
  writeFileSync(
    join(folder, `${name}.${process.version}-${process.arch}.bytecode`),
    script.createCachedData(),
  );
}

const plugin = {
  name: 'redirect',
  setup({onResolve}) {
    onResolve({filter: new RegExp(`^(${HEAVY_PACKAGES.join('|')})$`)}, ({path}) => ({
      path: `bundle:${path}`,
      external: true,
    }));
    if (localTransport) onResolve({filter: /^\.\/local\.ts$/}, () => ({path: localTransport}));
  },
};

const [agent, launcher, ...packages] = await Promise.all([
  bundle({entryPoints: ['src/agent/main.ts']}),
  bundle({
    entryPoints: ['src/cli/main.ts'],
    plugins: [plugin],
    alias: {'yargs/helpers': './scripts/yargs-helpers.js'},
  }),
  ...HEAVY_PACKAGES.map(name =>
    bundle({
      entryPoints: [name],
      footer: {js: ';module.exports = Object.assign(module.exports.default ?? {}, module.exports);'},
    }),
  ),
]);
rmSync(folder, {recursive: true, force: true});
mkdirSync(folder, {recursive: true});
writeWithBytecode('agent', agent);
writeWithBytecode('launch', launcher);
HEAVY_PACKAGES.forEach((name, index) => writeWithBytecode(name, packages[index]));
