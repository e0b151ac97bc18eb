export type { MessageState } from '../../machines/message.js';
export type { BatchItem, CallbackFault, CallbackReceipt, SendOptions, Tally } from '../model/api.js';
export { DeliveryError } from '../model/delivery-error.js';
export { type ErrorCode, LastwordError } from '../model/errors.js';
export type * from '../model/filters.js';
export type { Alert, Failure, Health } from '../model/health.js';
export type {
  Attempt,
  DestinationStats,
  Entity,
  Gap,
  Mark,
  MemberCounts,
  MemberStats,
  Message,
  MessageSummary,
  Page,
  Receipt,
  ScheduleStatus,
  Transition,
} from '../model/message.js';
export type { Activity, FaultGroup, MachinesSummary } from '../model/overview.js';
export type { Reply } from '../model/reply.js';
export type { Receipts } from '../model/topic.js';
export type * from '../model/topology.js';
export type { Wait, WaitReason } from '../model/wait.js';
export type { Permission, WireMessage } from '../model/wire.js';
export { type Client, connect } from './client.js';
export type { ClientOptions } from './connection.js';
export type { RemoteDestination, RemoteMember } from './destination.js';
export type { RemoteFilter } from './follow.js';
