import { quote } from '../../../model/errors.js';
import type { SoapVersion } from '../../../xml/namespaces.js';
import { invalidWsdl } from './documents.js';
import type { WsdlOperation } from './operations.js';

/**
 * The operation and port that a destination's options ask for. If there is no match, the error lists those
 * available.
 */
export function chooseOperation(
  url: URL,
  all: WsdlOperation[],
  wanted: { operation?: string; port?: string; soapVersion?: SoapVersion },
): WsdlOperation {
  const distinct = (values: string[]): string[] => [...new Set(values)];
  const names = distinct(all.map(({ name }) => name));
  const name = wanted.operation ?? (names.length === 1 ? names[0] : undefined);
  const named = all.filter((each) => each.name === name);
  if (named.length === 0) {
    const problem =
      name === undefined ? 'does not have just one operation, so name it' : `has no operation ${quote(name)}`;
    throw invalidWsdl(url, `${problem}. Its SOAP operations are: ${names.join(', ') || 'none'}`);
  }

  const fitting = named.filter(
    ({ port, soapVersion }) =>
      port === (wanted.port ?? port) && soapVersion === (wanted.soapVersion ?? soapVersion),
  );
  if (fitting.length === 0) {
    const ports = distinct(named.map(({ port, soapVersion }) => `${port} (SOAP ${soapVersion})`));
    throw invalidWsdl(
      url,
      `has no such port or SOAP version for ${name}. Its ports are: ${ports.join(', ')}`,
    );
  }
  const rank = ({ address, soapVersion }: WsdlOperation): number =>
    (address ? 0 : 2) + (soapVersion === '1.1' ? 0 : 1);
  const [usable] = fitting
    .filter(({ reliableMessaging }) => !reliableMessaging)
    .sort((a, b) => rank(a) - rank(b));
  if (usable) return usable;
  throw invalidWsdl(
    url,
    `requires WS-ReliableMessaging for ${name}, whose sequences Lastword does not speak. Ask for a binding without it`,
  );
}
