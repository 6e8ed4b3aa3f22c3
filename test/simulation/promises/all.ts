import {healthyWorkIsNotStopped, theCulpritIsBlamed} from './blame.ts';
import {aFatalCodeIsFinal, attemptsAreWellFormed, budgetsHold, quickFailuresBackOff} from './budgets.ts';
import type {Checker} from './checker.ts';
import {
  aStopTakesOneGrace,
  nothingIsLeft,
  nothingOutlivesItsLease,
  whatOutlivesARunIsNamed,
} from './deadlines.ts';
import {
  aRunLeavesNoTimer,
  everyRunEnds,
  noBugShows,
  successMeansFinished,
  theExitCodeIsTrue,
  theRecordIsTheResult,
} from './endings.ts';
import {
  aBatchDialsAHostThatIsBack,
  aBatchUsesTheHostsThatAreLeft,
  aHealthyHostIsKept,
  noRankRunsOnAFaultyDevice,
} from './hosts.ts';
import {
  aJobOutlivesItsLauncher,
  everyLineIsLoggedOnce,
  noSpoolIsLeft,
  nothingOutlivesItsCrew,
  oneLauncherCommands,
  theJobEndsAsItsRanksDid,
} from './outliving.ts';
import {attemptsNeverOverlap, noDeviceIsSharedWithAColleague, noSlotIsShared} from './overlap.ts';
import {aJobGrowsBackInTime, aRequestRestartsTheJob} from './planned.ts';
import {aSecondCtrlCActsAtOnce, aStopActsAtOnce, noDiskOrConsoleHoldsARank} from './promptness.ts';
import {aFinishedTaskStaysDone, tasksKeepToTheirLimits} from './tasks.ts';
import {aHangIsStopped, aPrintedFaultFailsTheAttempt, aStallIsStopped} from './watching.ts';

/** The first two come first, as the others judge a history that is complete. */
export const PROMISES = {
  noBugShows,
  everyRunEnds,
  attemptsNeverOverlap,
  noSlotIsShared,
  noDeviceIsSharedWithAColleague,
  nothingOutlivesItsLease,
  aStopTakesOneGrace,
  whatOutlivesARunIsNamed,
  nothingIsLeft,
  successMeansFinished,
  attemptsAreWellFormed,
  aFatalCodeIsFinal,
  budgetsHold,
  quickFailuresBackOff,
  aHangIsStopped,
  aStallIsStopped,
  aPrintedFaultFailsTheAttempt,
  aRequestRestartsTheJob,
  aJobGrowsBackInTime,
  tasksKeepToTheirLimits,
  aFinishedTaskStaysDone,
  theCulpritIsBlamed,
  healthyWorkIsNotStopped,
  aHealthyHostIsKept,
  aBatchUsesTheHostsThatAreLeft,
  aBatchDialsAHostThatIsBack,
  noRankRunsOnAFaultyDevice,
  aSecondCtrlCActsAtOnce,
  aStopActsAtOnce,
  noDiskOrConsoleHoldsARank,
  theExitCodeIsTrue,
  aRunLeavesNoTimer,
  theRecordIsTheResult,
} satisfies Record<string, Checker>;

/** Most of the others take a job and its launcher for one. */
export const OUTLIVING_PROMISES = {
  noBugShows,
  everyRunEnds,
  attemptsNeverOverlap,
  noSlotIsShared,
  noDeviceIsSharedWithAColleague,
  nothingOutlivesItsCrew,
  nothingIsLeft,
  oneLauncherCommands,
  aJobOutlivesItsLauncher,
  everyLineIsLoggedOnce,
  theJobEndsAsItsRanksDid,
  noSpoolIsLeft,
  aRunLeavesNoTimer,
} satisfies Record<string, Checker>;

export type PromiseName = keyof typeof PROMISES | keyof typeof OUTLIVING_PROMISES;
