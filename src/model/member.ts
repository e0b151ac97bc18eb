// A member's name is its group's, a slash and its key. A group's name has no slash, and a key may have any number.

/** The group of this name, if it is a member's. Only the options or the store can tell whether there is such a group. */
export function groupPart(name: string): string | undefined {
  const slash = name.indexOf('/');
  return slash > 0 && slash < name.length - 1 ? name.slice(0, slash) : undefined;
}

export const keyPart = (name: string): string => name.slice(name.indexOf('/') + 1);

/** Whether the name is the group's own, or that of one of its members. */
export const isInGroup = (name: string, group: string): boolean =>
  name.startsWith(group) && (name.length === group.length || name[group.length] === '/');

/** The group of a member, and any other name as it is. */
export function ownName(name: string, groups: { has(name: string): boolean }): string {
  const group = groupPart(name);
  return group !== undefined && groups.has(group) ? group : name;
}
