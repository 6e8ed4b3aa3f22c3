import {copyFileSync} from 'node:fs';
import {CHECKOUT} from '../test/support/folder.ts';
import {activateTorch} from '../test/support/needs.ts';
import {onCluster, race, run} from './race.ts';

// Without this variable, torchrun often fails to recover at all.
const TORCHRUN = 'TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 torchrun --standalone';

export const recovery = () =>
  onCluster(0, 0, async cluster => {
    activateTorch(cluster);
    copyFileSync(`${CHECKOUT}/bench/crash.py`, cluster.path('crash.py'));
    const entrant = (name: string, command: string) => ({
      name,
      needs: ['torchrun'],
      measure() {
        const output = run(cluster, `${command} --nproc-per-node 4 --max-restarts 1 crash.py`);
        const [crashed, recovered] = ['crashed', 'recovered'].map(word =>
          Number(new RegExp(`${word} (\\S+)`).exec(output)![1]),
        );
        return recovered - crashed;
      },
    });
    race([
      entrant('launch --preload torch', 'launch --preload torch'),
      entrant('launch', 'launch'),
      entrant('torchrun', TORCHRUN),
      entrant('torchrun --run-path --start-method fork', `${TORCHRUN} --run-path --start-method fork`),
    ]);
  });
