import {FullScreen} from '../../console/full-screen.ts';
import type {Screen} from '../../console/screen.ts';
import {terminalWidth} from '../../console/table.ts';
import {surveyDevices, type DeviceSurvey, type HostDevices} from '../../library/devices.ts';
import {readDevicesSpec} from '../../options/devices-spec.ts';
import {gatherOptions} from '../../options/load.ts';
import {Stopped} from '../../run/controls.ts';
import type {Run} from '../../run/run.ts';
import {unlessAborted} from '../../system/promises.ts';
import {EXIT_UNAVAILABLE} from '../../text/errors.ts';
import {onConsole} from '../console-run.ts';
import type {Handler} from '../handler.ts';
import {describeDevices} from '../views/devices.ts';

const WATCH_INTERVAL_MS = 2000;

function describe(hosts: readonly HostDevices[], screen: Screen): string {
  const {table, summary} = describeDevices(hosts, terminalWidth(), screen.paint());
  return `${table}\n\n${summary}`.trimStart();
}

async function printOnce(survey: DeviceSurvey, asJson: boolean, screen: Screen): Promise<number> {
  const hosts = await survey.takeWhole();
  if (asJson) screen.printJson(hosts);
  else screen.print(describe(hosts, screen));
  return hosts.some(({problem}) => problem !== undefined) ? EXIT_UNAVAILABLE : 0;
}

/** Off a terminal nothing can be redrawn, so it is printed when something has changed. */
async function printChanges(
  {clock, controls}: Run,
  survey: DeviceSurvey,
  asJson: boolean,
  screen: Screen,
): Promise<number> {
  let shown = '';
  let hosts = await survey.take(WATCH_INTERVAL_MS);
  while (!screen.stdout.isClosed) {
    const json = JSON.stringify(hosts);
    if (json !== shown) screen.print(asJson ? json : `${describe(hosts, screen)}\n`);
    shown = json;
    await unlessAborted(controls.stopping, screen.flush());
    await clock.sleep(WATCH_INTERVAL_MS, controls.stopping);
    hosts = await survey.take(0);
  }
  return 0;
}

/** The summary comes first, since a long table is cut. The last picture stays in the terminal. */
async function keepOnScreen({clock, controls}: Run, survey: DeviceSurvey, screen: Screen): Promise<number> {
  let hosts = await survey.take(WATCH_INTERVAL_MS);
  const fullScreen = new FullScreen(screen.stdout);
  try {
    while (!screen.stdout.isClosed) {
      const {table, summary} = describeDevices(hosts, terminalWidth(), screen.paint());
      fullScreen.draw(`${screen.paint().dim('Press q to leave.')}\n${summary}\n\n${table}`);
      const next = screen.flush().then(() => clock.within(WATCH_INTERVAL_MS, fullScreen.left));
      const exitCode = await unlessAborted(controls.stopping, Promise.race([next, fullScreen.left]));
      if (exitCode !== undefined) return exitCode;
      hosts = await survey.take(0);
    }
    return 0;
  } finally {
    fullScreen.close();
    screen.print(describe(hosts, screen));
  }
}

export default (async (line, {screen, caller}) => {
  const options = await gatherOptions('devices', line, caller);
  const asJson = options.has('json');
  return onConsole(screen, options, async ({run}) => {
    const spec = await unlessAborted(run.controls.stopping, readDevicesSpec(options, line, {caller, run}));
    if (!options.has('watch'))
      return surveyDevices(run, spec, {redials: false}, survey => printOnce(survey, asJson, screen));
    const watch = (survey: DeviceSurvey): Promise<number> =>
      screen.stdout.isTerminal && !asJson
        ? keepOnScreen(run, survey, screen)
        : printChanges(run, survey, asJson, screen);
    return surveyDevices(run, spec, {redials: true}, watch).catch((error: unknown) => {
      if (error instanceof Stopped) return error.exitCode;
      throw error;
    });
  });
}) satisfies Handler;
