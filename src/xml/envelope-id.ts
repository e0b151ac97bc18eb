import { isAddressing, type QName, SAP_MESSAGE_ID } from './namespaces.js';
import type { Landmark, Outline } from './outline.js';

// Reads the headers that identify a message or carry its credentials.

export const isSapMessageId = ({ uri, local }: Landmark): boolean =>
  uri === SAP_MESSAGE_ID && local === 'messageId';

/** WS-Security has had several namespaces, and each of them can hold a password. */
export const isSecurity = ({ uri, local }: QName): boolean => local === 'Security' && uri.includes('secext');

export function addressingHeader({ header }: Outline, local: string): string | undefined {
  return header?.children.find((each) => isAddressing(each) && each.local === local)?.text.trim();
}

/**
 * The id by which a sender marks a repeat. SAP's own ids are preferred, since its runtime may make a new
 * `wsa:MessageID` for each request. The spelling of a UUID is normalised.
 */
export function messageIdOf(outline: Outline): string | undefined {
  const id =
    outline.header?.children.find(isSapMessageId)?.text.trim() ||
    outline.messageHeader?.children.find(({ local }) => local === 'UUID')?.text.trim() ||
    addressingHeader(outline, 'MessageID');
  return id ? normaliseId(id) : undefined;
}

export function normaliseId(id: string): string {
  return (
    /^(?:urn:)?(?:uuid:)?([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i.exec(id)?.[1]?.toLowerCase() ?? id
  );
}
