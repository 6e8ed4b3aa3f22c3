// Installs the packages that a build needs, in a clone that has none yet.
import {spawnSync} from 'node:child_process';
import {existsSync} from 'node:fs';

if (!existsSync('node_modules/.bin/esbuild')) {
  // The only install scripts compile optional add-ons of ssh2, which the bundle leaves out.
  const {status} = spawnSync('npm', ['ci', '--global=false', '--include=dev', '--ignore-scripts'], {
    stdio: 'inherit',
  });
  if (status !== 0) process.exit(status ?? 1);
}
