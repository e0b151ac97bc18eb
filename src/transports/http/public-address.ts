import dns, { type LookupAddress } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Unsendable } from './unsendable.js';

// The checks behind `network: 'public'`.

/** All public IPv6 addresses lie in this block. The rest is unassigned or special, named by ipaddr.js or not. */
const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3');
/** The well-known NAT64 prefix, by which a host that has only IPv6 reaches every IPv4 address. */
const NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96');
/** Azure serves a machine's configuration here, although the address is in a public range. */
const AZURE_PLATFORM = '168.63.129.16';

/** A mapped or NAT64 address is judged by the IPv4 address that it stands for. 6to4 and Teredo are never public. */
export function isPublic(text: string): boolean {
  if (!isIP(text) || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address instanceof ipaddr.IPv4) return address.range() === 'unicast' && text !== AZURE_PLATFORM;
  if (address.isIPv4MappedAddress() || address.match(NAT64))
    return isPublic(address.toByteArray().slice(-4).join('.'));
  return address.match(GLOBAL_UNICAST) && address.range() === 'unicast';
}

/** Names the host as the URL has it. What a name resolved to is left out, since a customer may read the reason. */
export function notPublic(host: string): Unsendable {
  return new Unsendable(
    'address_not_public',
    `${host} is not on the public internet, so no request was made. Use a public address, or if this one is trusted, set network: 'any' on the destination, or on its group if it has one.`,
  );
}

/**
 * A `lookup` for `net.connect`, which dials the very addresses that it is given, so a name cannot change its answer
 * between the check and the connection. A name with any address that is not public is refused as a whole.
 */
export const lookupPublic: LookupFunction = (host, options, callback) => {
  dns.lookup(host, { ...options, all: true }, (error, addresses) => {
    if (error) return callback(error, []);
    const [first] = addresses;
    if (!first || !addresses.every(({ address }) => isPublic(address))) return callback(notPublic(host), []);
    return options.all ? callback(null, addresses) : callback(null, first.address, first.family);
  });
};

/**
 * One of a host's addresses, checked and written as in a URL, for a proxy to dial. IPv4 is preferred since not every
 * proxy has IPv6. The choice is random, so that one dead address does not fail every attempt.
 */
export async function pickPublic(host: string): Promise<string> {
  const all = await new Promise<LookupAddress[]>((resolve, reject) =>
    lookupPublic(host, { all: true }, (error, found) =>
      error ? reject(error) : resolve(found as LookupAddress[]),
    ),
  );
  const v4 = all.filter(({ family }) => family === 4);
  const choices = v4.length > 0 ? v4 : all;
  const { address, family } = choices[Math.floor(Math.random() * choices.length)] as LookupAddress;
  return family === 6 ? `[${address}]` : address;
}
