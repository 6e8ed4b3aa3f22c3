/**
 * Set in the shell that `--container-command` has started, and so in the agent that this becomes.
 * It lists the devices of the host's tmpfs mounts, as in ",0:22,0:25,".
 */
export const IN_CONTAINER = 'LAUNCH_IN_CONTAINER';

export const isInContainer = (env: Readonly<Record<string, string | undefined>>): boolean =>
  env[IN_CONTAINER] !== undefined;

export const COPY_IN_CONTAINER =
  "the job's copy is in the container's own files, so what is written there goes with the container, and so does an --output if the host is lost. Mount your home in it.";
