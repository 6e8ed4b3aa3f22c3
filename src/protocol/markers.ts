/** Starts each line that a host addresses to us. Whatever else comes before the agent's greeting is login noise. */
export const MARKER = '@@rankrun@@';

/** From the loader, unless the host has kept the program: send it. */
export const LOAD_REQUEST = 'load';

/** Where in its cache a host keeps the agent. */
export const PROGRAMS_FOLDER = 'agents';

/** The agent's first line. The wire follows it. */
export const GREETING = 'agent';

/** On stderr, from the agent or its guard: none of their processes is left. */
export const ALL_GONE = `${MARKER} all gone`;
