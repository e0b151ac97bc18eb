import { quote } from '../model/errors.js';
import { groupPart } from '../model/member.js';
import { indivisible } from '../model/settings.js';
import { Destination, type Destinations } from '../transports/destination.js';
import { Group } from '../transports/group.js';

// Checks of a destination against the other destinations. Each problem is worded to follow the destination's name.

/** Refuses a name that could be taken for that of a group's member. */
export function nameProblem(name: string, destinations: Destinations): string | undefined {
  if (destinations[name] instanceof Group && name.includes('/'))
    return ": a group's name cannot have a slash, which comes before a member's key";
  const group = groupPart(name);
  const isTaken = group !== undefined && destinations[group] instanceof Group;
  return isTaken ? `: the names that begin with ${quote(`${group}/`)} are the group's` : undefined;
}

/** Checks the references to other destinations, and that there is a `callbackUrl` if one is needed. */
export function linkProblem(
  name: string,
  definition: Destinations[string],
  destinations: Destinations,
  hasCallbackUrl: boolean,
): string | undefined {
  const { settings, partitions } = definition;
  const own = definition instanceof Destination ? definition : undefined;
  const other = (target: string | undefined): Destination<never> | undefined => {
    const found = target !== undefined && target !== name ? destinations[target] : undefined;
    return found instanceof Destination ? found : undefined;
  };
  const cancel = own?.callback?.cancel;
  const links = {
    deadLetter: settings.deadLetter,
    alerts: settings.alerts,
    'callback.cancel.destination': cancel?.destination,
  };

  const tooFew = indivisible(settings, partitions);
  if (tooFew) return `.partitions: ${tooFew}`;
  for (const [field, target] of Object.entries(links))
    if (target !== undefined && !other(target))
      return `.${field}: ${quote(target)} is not another destination`;
  if (other(settings.alerts)?.requiresXml)
    return '.alerts: an alert is JSON, which a SOAP operation cannot take';
  if (other(cancel?.destination)?.requiresXml && cancel?.body === undefined)
    return '.callback.cancel: a SOAP operation needs a body';
  if (own?.callback && !own.isLocal && !hasCallbackUrl)
    return '.callback: the service must be told where to call back. Give openBroker a callbackUrl, the address at which it reaches listen() or mount()';
  return undefined;
}
