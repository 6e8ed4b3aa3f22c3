/** Starts each line that a host addresses to us. Whatever else comes before the agent's greeting is login noise. */
export const MARKER = '@@rankrun@@';

/** The agent's first line. Frames follow it. */
export const GREETING = 'agent';

/** Both ends of a link take a beat this often, so that several can be missed before the timeout. */
export const heartbeatIntervalMs = (timeoutMs: number): number => Math.min(timeoutMs / 5, 5000);
