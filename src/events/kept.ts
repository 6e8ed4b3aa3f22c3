import * as v from 'valibot';

/** A folder on a host that holds what ranks or tasks wrote, and what was not fetched. */
export const Kept = v.object({
  host: v.string(),
  path: v.string(),
  /** Null if the host could not be asked. It may then hold nothing. */
  bytes: v.nullable(v.number()),
  /** It is in a container's own files, and is gone once that container is. */
  inContainer: v.optional(v.literal(true)),
});
export type Kept = v.InferOutput<typeof Kept>;
