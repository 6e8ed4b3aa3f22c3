import {execFileSync} from 'node:child_process';
import {cpSync, readdirSync, rmSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {TORCH_ENV} from '../test/support/needs.ts';
import {onCluster, race, report, run, timed} from './race.ts';

const milliseconds = (seconds: number) => `${(1000 * seconds).toFixed(1)} ms`;

/** The npm install comes first, and has the same Node. With no bytecode, a wheel is as one made for another processor. */
export const wheel = () =>
  onCluster(0, 0, async cluster => {
    const words = ['run', '--silent', 'wheel', '--', '--out', cluster.dir];
    const file = execFileSync('npm', words, {encoding: 'utf8', stdio: 'pipe'}).trim();
    report('size', `${(statSync(file).size / 1e6).toFixed(1)} MB`);
    run(cluster, `${TORCH_ENV}/bin/python -m venv venv && venv/bin/pip install --no-index ./*.whl`);
    cpSync(cluster.path('venv'), cluster.path('slow'), {recursive: true});
    const dist = cluster.path('slow/libexec/rankrun/dist');
    for (const name of readdirSync(dist)) if (name.endsWith('.bytecode')) rmSync(join(dist, name));

    for (const command of ['--version', '--nproc-per-node 8 true']) {
      const [npm, installed, slow] = race([
        timed(cluster, `npm: ${command}`, `launch ${command}`),
        timed(cluster, 'wheel', `venv/bin/launch ${command}`),
        timed(cluster, 'wheel with no bytecode', `slow/bin/launch ${command}`),
      ]);
      report(
        'the wheel adds',
        `${milliseconds(installed - npm)}, or ${milliseconds(slow - npm)} with no bytecode`,
      );
    }
  });
