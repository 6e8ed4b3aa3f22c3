/** Set in the shell that `--container-command` has started, and so in the agent that this becomes. */
export const IN_CONTAINER = 'LAUNCH_IN_CONTAINER';

export const isInContainer = (env: Readonly<Record<string, string | undefined>>): boolean =>
  env[IN_CONTAINER] !== undefined;
