/** Where a store is. */
export interface Site {
  /** The real path of the folder that the user named. Errors give this one. */
  root: string;
  /** The folder with LevelDB's files. */
  folder: string;
}
