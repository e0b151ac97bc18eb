export { storedVersionKey, type VersionFormat, versionFormats, versionKey } from './version/formats.js';
export { areComparable, compareVersions, isReadable, type VersionKey } from './version/key.js';
export { mismatch } from './version/mismatch.js';
export { type Version, versionText } from './version/text.js';
