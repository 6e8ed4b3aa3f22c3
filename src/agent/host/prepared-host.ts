import {writeFileSync} from 'node:fs';
import {availableParallelism, hostname, totalmem} from 'node:os';
import {join, resolve} from 'node:path';
import type {CallRequest, CallResponse, HostSetup} from '../../protocol/calls.ts';
import {isInContainer} from '../../protocol/containers.ts';
import type {HostFacts, HostPython, Inspection, Inventory} from '../../protocol/host-facts.ts';
import type {KernelLog} from '../../protocol/messages.ts';
import {readIfPossible, statOf} from '../../system/files/reading.ts';
import {namespaceId, ownAddresses} from '../../system/network/addresses.ts';
import {locatePython} from '../../system/processes/python.ts';
import {explainError} from '../../text/errors.ts';
import {definedVariables} from '../../text/variables.ts';
import type {ForkServer} from '../ranks/fork-server.ts';
import {withStackHook} from '../ranks/stacks.ts';
import {findContainerFaults} from './container.ts';
import {chooseCpus} from './cpu-binding.ts';
import {addDetails, takeInventory} from './device-tools.ts';
import {activate, checkWorkdir, findMissingInterfaces, findShell} from './environment.ts';
import {freeBytes, inspect} from './inspect.ts';
import {JobEnvironment} from './job-environment.ts';
import {readKernelLog} from './kernel-log.ts';
import type {ExecContext} from './run-tool.ts';
import {findPython, mayRunPython, resolveCommand} from './script.ts';

type Topic = HostFacts['problems'][number]['topic'];

/** What is the agent's own on this host. */
interface AgentHome {
  readonly scratch: string;
  readonly mark: string;
}

const isPython = (command: readonly string[]): boolean => command[1] === '-u';

/** This host, made ready for one job: its environment, its script and its devices. */
export class PreparedHost {
  forkServer: ForkServer | undefined;

  private constructor(
    private readonly setup: HostSetup,
    private readonly home: AgentHome,
    private readonly environment: JobEnvironment,
    readonly context: ExecContext,
    private readonly command: readonly string[],
    public inventory: Inventory,
    private readonly problems: HostFacts['problems'],
  ) {}

  static async prepare(setup: HostSetup, home: AgentHome, signal: AbortSignal): Promise<PreparedHost> {
    const problems: HostFacts['problems'] = [];
    async function obtain<Value>(
      topic: Topic,
      fallback: Value,
      get: () => Value | Promise<Value>,
    ): Promise<Value> {
      try {
        return await get();
      } catch (error) {
        if (!setup.isLenient) throw error;
        problems.push({topic, reason: explainError(error)});
        return fallback;
      }
    }
    const {script} = setup;
    const cwd = await obtain('folder', '/', () => checkWorkdir(setup.workdir));
    const environment = new JobEnvironment(setup, cwd, home.mark);
    await obtain('setup', undefined, () => environment.build(signal));
    const setUp = environment.context;
    const hasFolder = problems.every(({topic}) => topic !== 'folder');
    const command = await obtain('script', [], () =>
      script && hasFolder ? resolveCommand(script, setup, setUp) : [],
    );
    const isInherited = setup.collectsStacks === true;
    const context =
      isInherited || setup.hooksPython || isPython(command)
        ? withStackHook(setUp, home.scratch, isInherited)
        : setUp;
    const inventory = await obtain('devices', {devices: [], masks: {}}, () =>
      takeInventory(setup, {...context, signal}),
    );
    return new PreparedHost(setup, home, environment, context, command, inventory, problems);
  }

  facts(): HostFacts {
    const addresses = ownAddresses();
    const interfaces = [...new Set(addresses.map(address => address.interface))];
    return {
      hostname: hostname(),
      networkId: namespaceId('net'),
      processSpace: namespaceId('pid'),
      addresses,
      sshAddress: process.env.SSH_CONNECTION?.split(' ')[2],
      nodeAddress: this.context.env.XDL_IP,
      cpus: availableParallelism(),
      memoryBytes: Math.min(totalmem(), process.constrainedMemory() || Infinity),
      freeDiskBytes: freeBytes(this.context.cwd === '/' ? this.home.scratch : this.context.cwd),
      inventory: this.inventory,
      command: [...this.command],
      python: this.#locatePython(),
      shell: findShell(this.context),
      problems: this.problems,
      variables: this.setup.tracesVariables ? this.environment.trace() : undefined,
      warnings: [
        ...findMissingInterfaces(this.context, interfaces).map(
          reason => ({topic: 'network', reason}) as const,
        ),
        ...this.environment.warnings.map(reason => ({topic: 'variables', reason}) as const),
        ...(isInContainer(process.env) ? findContainerFaults(this.context.cwd, this.home.scratch) : []),
      ],
    };
  }

  async takeInventory(signal: AbortSignal): Promise<Inventory> {
    this.inventory = await takeInventory(this.setup, {...this.context, signal});
    return this.inventory;
  }

  async activate(prefix: string, signal: AbortSignal): Promise<Record<string, string>> {
    const {env} = this.context;
    const active = Object.entries(await activate(prefix, {...this.context, signal}));
    return Object.fromEntries(
      active.filter(([name, value]) => value !== env[name] && !(name in this.setup.overrides)),
    );
  }

  inspect(signal: AbortSignal): Promise<Inspection> {
    return inspect(findPython(this.setup, this.context), this.inventory, {...this.context, signal});
  }

  readKernelLog(withinMs: number): Promise<KernelLog | undefined> {
    return readKernelLog(withinMs, this.inventory, this.context);
  }

  async chooseCpus(
    {mode, slots}: CallRequest<'chooseCpus'>,
    signal: AbortSignal,
  ): Promise<CallResponse<'chooseCpus'>> {
    const {devices} =
      mode === 'numa' ? await addDetails(this.inventory, {...this.context, signal}) : {devices: []};
    return chooseCpus(slots.map(slot => devices[slot]));
  }

  placeRankTable({path, text}: CallRequest<'placeRankTable'>): string {
    const original = path === undefined ? undefined : resolve(this.context.cwd, path);
    const isSame =
      original !== undefined &&
      statOf(original)?.size === Buffer.byteLength(text) &&
      readIfPossible(original) === text;
    if (isSame) return original;
    const copy = join(this.home.scratch, 'hccl.json');
    writeFileSync(copy, text);
    return copy;
  }

  /** Returns why ranks cannot be forked, if they cannot. */
  async preload({modules, variables, defaults}: CallRequest<'preload'>): Promise<string | undefined> {
    const {home, command} = this;
    if (!isPython(command)) return 'the script is not run by Python';
    const context = {
      cwd: this.context.cwd,
      env: definedVariables({...defaults, ...this.context.env, ...variables}),
    };
    const {ForkServer} = await import('../ranks/fork-server.ts');
    this.forkServer ??= new ForkServer({modules, command, context, ...home});
    return this.forkServer.findHazard();
  }

  #locatePython(): HostPython | undefined {
    const {setup, context, command, environment} = this;
    const path = mayRunPython(command) ? findPython(setup, context) : undefined;
    if (path === undefined) return undefined;
    const isChosen =
      (setup.hostPython ?? setup.python) !== undefined ||
      environment.choosesPython ||
      isInContainer(process.env);
    return {...locatePython(path), isChosen};
  }
}
