// The per-host launcher. It arrives on standard input, and then takes its orders from there.
import {serve} from './agent.ts';

void serve(process.stdin, process.stdout).then(() => process.exit());
