/** An id as senders make it: a time and a random part, in base 36. */
const ID = /^[0-9a-z]{22}$/;

/** Store formats 1 and 2 made an id of the arrival number in base 36, a hyphen and a random part. */
export const OLD_ID = /^[0-9a-z]{1,9}-[0-9a-z]{14}$/;

export const looksLikeId = (text: string): boolean => ID.test(text) || OLD_ID.test(text);
