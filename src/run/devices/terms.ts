import type {PickRules} from '../../plan/pick.ts';

/** What `--devices` and `--wait-for-devices` ask. With neither, a job takes its slots whoever else has them. */
export interface DeviceTerms {
  readonly pick?: PickRules;
  readonly waitMs?: number;
  /** The job that this launcher runs in. */
  readonly parentJob?: string;
}

export const needsFreeDevices = ({pick, waitMs}: DeviceTerms): boolean => (pick ?? waitMs) !== undefined;
