import {basename} from 'node:path';
import {AMD_QUERIES, ROCM_QUERY, parseAmdQueries, parseRocmReport} from '../../devices/readings/amd.ts';
import {parseNpuReadings} from '../../devices/readings/ascend.ts';
import {NVIDIA_QUERIES, parseNvidiaQueries, parseNvidiaReport} from '../../devices/readings/nvidia.ts';
import type {Device, Inventory} from '../../protocol/host-facts.ts';
import type {DeviceProcess, Reading} from '../../protocol/sharing.ts';
import {systemClock} from '../../system/clock.ts';
import {statOf} from '../../system/files/reading.ts';
import {findProgram} from '../../system/processes/programs.ts';
import {indent, printable} from '../../text/wording.ts';
import {describeFailure, runTool, type ExecContext} from '../host/run-tool.ts';
import type {Readings} from './register.ts';

interface Patience {
  readonly timeoutMs: number;
  /** After each hang in a row. The last goes for all later ones. */
  readonly restsMs: readonly number[];
}

/** One hang is often a passing one. But under a hung driver the tool cannot be killed, and more of them would pile up. */
const PATIENCE: Patience = {timeoutMs: 20_000, restsMs: [0, 30_000, 120_000, 600_000]};
const USER_TIMEOUT_MS = 2000;
const MAX_NAME_LENGTH = 32;

interface Query {
  readonly argumentLists: readonly (readonly string[])[];
  /** A run that has failed has no output. */
  readonly parse: (
    outputs: readonly (string | undefined)[],
    devices: readonly Device[],
  ) => Reading[] | undefined;
}

const inOneRun = (words: readonly string[], parse: typeof parseNpuReadings): Query => ({
  argumentLists: [words],
  parse: ([output = ''], devices) => parse(output, devices),
});

/** The first that is understood is used from then on. */
const QUERIES: Partial<Record<string, readonly Query[]>> = {
  'nvidia-smi': [
    inOneRun(['-q'], parseNvidiaReport),
    {argumentLists: NVIDIA_QUERIES, parse: parseNvidiaQueries},
  ],
  'npu-smi': [inOneRun(['info'], parseNpuReadings)],
  'amd-smi': [{argumentLists: AMD_QUERIES, parse: parseAmdQueries}],
  'rocm-smi': [inOneRun(ROCM_QUERY, parseRocmReport)],
};

const tidyName = (name: string): string =>
  printable(name).replace(/\s+/g, ' ').trim().slice(0, MAX_NAME_LENGTH);

/** Asks the vendor's tool how the real host's devices are used. */
export class ToolReader {
  readonly #users = new Map<number, Promise<string>>();
  #understood: Query | undefined;
  #hang: {readonly problem: string; readonly count: number; readonly restsUntil: number} | undefined;

  constructor(
    private readonly host: () => {readonly context: ExecContext; readonly inventory: Inventory},
    private readonly patience: Patience = PATIENCE,
  ) {}

  async read(): Promise<Readings> {
    const {context, inventory} = this.host();
    const {tool = '', devices} = inventory;
    const program = findProgram([tool], context.env.PATH, context.cwd);
    const queries = this.#understood ? [this.#understood] : QUERIES[tool];
    if (!queries || program === undefined)
      return {devices: [], problem: 'no tool on its PATH tells how its devices are used.'};
    if (this.#hang && systemClock.now() < this.#hang.restsUntil)
      return {devices: [], problem: this.#hang.problem};
    let problem: string | undefined;
    let firstAnswer: string | undefined;
    for (const query of queries) {
      const outputs: (string | undefined)[] = [];
      for (const words of query.argumentLists) {
        const result = await runTool([program, ...words], context, this.patience.timeoutMs);
        const failure = describeFailure(`\`${[tool, ...words].join(' ')}\``, result);
        if (result.code === undefined) {
          this.#noteHang(failure);
          return {devices: [], problem: failure};
        }
        if (result.code !== 0) problem ??= failure;
        firstAnswer ??= failure;
        outputs.push(result.code === 0 ? result.stdout : undefined);
      }
      const readings = query.parse(outputs, devices);
      if (!readings) continue;
      this.#understood = query;
      this.#hang = undefined;
      return {devices: await Promise.all(readings.map(reading => this.#withUsers(reading)))};
    }
    return {
      devices: [],
      problem: problem ?? `the answer of ${tool} was not understood.\n${indent(firstAnswer ?? '')}`,
    };
  }

  #noteHang(problem: string): void {
    const count = (this.#hang?.count ?? 0) + 1;
    const restMs = this.patience.restsMs.slice(0, count).at(-1) ?? 0;
    this.#hang = {problem, count, restsUntil: systemClock.now() + restMs};
  }

  async #withUsers(reading: Reading): Promise<Reading> {
    const describe = async ({pid, name}: DeviceProcess): Promise<DeviceProcess> => {
      // In a container, the tool's pids are often the host's.
      const uid = statOf(`/proc/${pid}`)?.uid;
      const user = uid === undefined ? undefined : await this.#nameUser(uid);
      return {pid, name: tidyName(basename(name?.split(' ')[0] ?? '')) || undefined, user};
    };
    return {...reading, processes: reading.processes && (await Promise.all(reading.processes.map(describe)))};
  }

  /** Users of a directory service are not in /etc/passwd. */
  #nameUser(uid: number): Promise<string> {
    const user =
      this.#users.get(uid) ??
      runTool(['id', '-nu', String(uid)], {...this.host().context, cwd: '/'}, USER_TIMEOUT_MS).then(
        ({code, stdout}) => (code === 0 && tidyName(stdout)) || String(uid),
      );
    this.#users.set(uid, user);
    return user;
  }
}
