const KiB = 1024;
const MiB = 1024 * KiB;

export const limits = {
  bodyBytes: 16 * MiB,
  /** A batch over HTTP. */
  batchBytes: 64 * MiB,
  /** The messages in one request to `/messages/each`. */
  separateSends: 1000,
  /** The messages in one request to a destination with `batch`. */
  batchMessages: 1000,
  /** After decompression. A longer reply is cut and marked. `maxReplyBytes` can lower it. */
  replyBytes: 16 * MiB,
  /** The reply to a request for a token. */
  credentialReplyBytes: 256 * KiB,
  /** A reply's status line and headers on the wire. This is sixteen times the limit of Node's own clients. */
  replyHeadBytes: 256 * KiB,
  /** The headers that are stored with one reply. A header that does not fit is left out. */
  replyHeaderBytes: 64 * KiB,
  /** Entities, versions, idempotency keys and destination names. */
  keyBytes: KiB,
  /** All the headers of one message. */
  headerBytes: 16 * KiB,
  xmlDepth: 100,
  /** Applies only where a selector reads JSON text. */
  jsonDepth: 1000,
  /** Unsettled and faulted messages, over all destinations. */
  backlog: 2_000_000,
  /** Messages that are accepted but not yet on disk. This bounds producers that never await. */
  uncommittedBytes: 512 * MiB,
  /**
   * Up to this size, a body or a reply never waits for memory. A socket's buffer holds as much. One destination has at
   * most `sendingBytes` of such bodies under way.
   */
  smallBytes: 64 * KiB,
  mediumBytes: MiB,
  /**
   * The request bodies that the HTTP API holds at a time, of those up to `mediumBytes` and of the larger ones. One that
   * is compressed or has no `Content-Length` counts as the largest that its route takes, until it has been read. While
   * others wait, an upload that brings less than 64 KiB in 10 s loses its connection.
   */
  mediumUploadsBytes: 32 * MiB,
  largeUploadsBytes: 96 * MiB,
  /**
   * The new bodies that the store is given at a time, unless one batch is larger. It copies them on their way to the
   * disk. Further sends resolve later, but one with a `transaction` is written at once.
   */
  writingBytes: 64 * MiB,
  /** The bodies and replies of the requests that are under way, over all destinations. */
  sendingBytes: 256 * MiB,
  /** The excerpt of a reply or an error that is stored with an attempt. */
  excerptLength: 512,
  codeLength: 100,
  faultReasonLength: 4096,
  /** Measured as JSON text. */
  faultDetailLength: 64 * KiB,
  retryAfterMs: 24 * 60 * 60 * 1000,
  /** Of one `publish`. */
  subscribers: 100_000,
  /** How long a schema, or a topic's `to`, `when` or `map`, may take. Later calls are waiting for it. */
  functionMs: 30_000,
  pageSize: 1000,
  /** Of one destination. */
  partitions: 64,
} as const;
