import {userInfo} from 'node:os';
import {deviceKey} from '../../devices/identity.ts';
import type {Inventory} from '../../protocol/host-facts.ts';
import {systemClock} from '../../system/clock.ts';
import type {ExecContext} from '../host/run-tool.ts';
import {namedSockets} from './named-sockets.ts';
import {DeviceRegister} from './register.ts';
import {ToolReader} from './tool-reader.ts';

function ownUser(): string {
  try {
    return userInfo()
      .username.replace(/[^\w.@$\\-]/g, '_')
      .slice(0, 64);
  } catch {
    // A container's user often has no name.
    return String(process.getuid?.());
  }
}

/** The register of the real host. */
export function openRegister(
  host: () => {readonly context: ExecContext; readonly inventory: Inventory},
  mark: string,
): DeviceRegister {
  const reader = new ToolReader(host);
  return new DeviceRegister({
    sockets: namedSockets,
    clock: systemClock,
    user: ownUser(),
    mark,
    listKeys() {
      const {vendor, devices} = host().inventory;
      return devices.map(device => deviceKey(vendor, device));
    },
    read: () => reader.read(),
  });
}
