// TypeScript loads no @types package unless it is asked to.
/// <reference types="node" preserve="true" />

export type { DestinationState } from '../machines/destination.js';
export type { FaultKind, MessageState } from '../machines/message.js';
export type { SequencerState } from '../machines/sequencer.js';
export type { Broker, TransactionOption } from './broker.js';
export type { DestinationControl, MemberControl } from './commands/destination-control.js';
export { type Config, defineConfig } from './config.js';
export type { BrokerOptions } from './input/broker-options.js';
export type { ScheduleOptions, Tick } from './input/schedules.js';
export type { Selector } from './input/selectors.js';
export type { PublishedMessage, TopicOptions, Topics } from './input/topics.js';
export type { LogFields, Logger } from './logging/logger.js';
export type { BatchItem, CallbackFault, CallbackReceipt, SendOptions, Tally } from './model/api.js';
export { DeliveryError } from './model/delivery-error.js';
export { type ErrorCode, LastwordError } from './model/errors.js';
export type * from './model/filters.js';
export type { Alert, Failure, Health, Warning } from './model/health.js';
export type {
  Attempt,
  Callback,
  DestinationStats,
  Entity,
  Fault,
  FaultReport,
  Gap,
  Mark,
  MemberCounts,
  MemberStats,
  Message,
  MessageSummary,
  OutcomeKind,
  Page,
  Receipt,
  ScheduleStatus,
  Skip,
  Transition,
} from './model/message.js';
export type { FaultGroup } from './model/overview.js';
export type { Attachment, Reply } from './model/reply.js';
export {
  type BreakerPolicy,
  type RateLimit,
  type RetryPolicy,
  type Settings,
  sapRetry,
  type Tuning,
} from './model/settings.js';
export type { Stored } from './model/stored.js';
export type { Receipts } from './model/topic.js';
export type * from './model/topology.js';
export type { Version } from './model/version.js';
export type { Wait, WaitReason } from './model/wait.js';
export { openBroker } from './open.js';
export type { Listening, Mount } from './server/handles.js';
export type { ListenOptions, MountOptions, SenderOptions } from './server/options.js';
export type { Transaction } from './store/shared.js';
export type { BatchedMessage, BatchResult } from './transports/batch.js';
export { type BatchHandler, type BatchHandlerOptions, batchHandler } from './transports/batch-handler.js';
export type { CallbackOptions, CancelledMessage } from './transports/callback-options.js';
export type { Destination, DestinationOptions, Destinations } from './transports/destination.js';
export { type Group, type GroupOptions, group } from './transports/group.js';
export { type Handler, type HandlerContext, handler, reject, retryAfter } from './transports/handler.js';
export type { AuthOptions, TlsOptions } from './transports/http/auth/options.js';
export type { BatchOptions } from './transports/http/batch.js';
export type { Classification, Classify } from './transports/http/classify.js';
export { type HttpOptions, http } from './transports/http/http.js';
export type { SoapOptions, UsernameToken } from './transports/soap/options.js';
export { type SoapDestination, soap } from './transports/soap/soap.js';
export type { OutgoingMessage } from './transports/transport.js';
export type { XmlObject, XmlValue } from './xml/to-object.js';
