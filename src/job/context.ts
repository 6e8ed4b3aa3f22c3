import type {Shortages} from '../diagnosis/shortages.ts';
import type {DeviceClaim} from '../run/devices/claim.ts';
import type {RecordedRun} from '../run/recorded.ts';
import type {OutputRules} from '../watch/output-watch.ts';
import type {TrainingHistory} from '../watch/training-history.ts';
import type {UserPatterns} from '../watch/user-patterns.ts';
import type {EarlyPort} from './early-port.ts';
import type {JobSpec} from './spec.ts';

/** What the parts of one job work with. */
export interface JobContext extends RecordedRun {
  readonly spec: JobSpec;
  readonly claim: DeviceClaim;
  readonly earlyPort: EarlyPort;
  readonly errorPatterns: UserPatterns;
  readonly outputRules: OutputRules;
  readonly history: TrainingHistory;
  readonly shortages: Shortages;
}
