/** Why no wheel was built, in words for the user. */
export class Refusal extends Error {}
