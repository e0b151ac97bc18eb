// Brokers under different prefixes of one origin each have a token of their own.
const TOKEN = `lastword.token:${location.pathname}`;
/** Local storage has the time of the last sign-out. A tab's token counts only while the tab's copy is the same. */
const SIGNED_OUT_AT = `lastword.signedOutAt:${location.pathname}`;

export interface Login {
  token: string;
  /** Where a new token is to be saved. That waits until the broker accepts it, so a wrong one replaces nothing. */
  saveIn?: Storage;
}

/** The tokens to try, in order. One in the URL's fragment is removed from there, so that links can be shared. */
export function findLogins(): Login[] {
  if (hasSignedOut()) sessionStorage.removeItem(TOKEN);
  const logins: Login[] = [sessionStorage, localStorage].flatMap((storage) => {
    const token = storage.getItem(TOKEN);
    return token ? { token } : [];
  });
  const given = /^#token=([\x21-\x7e]+)$/.exec(location.hash)?.[1];
  if (!given) return logins;
  history.replaceState(null, '', location.pathname);
  return [{ token: given, saveIn: sessionStorage }, ...logins];
}

export function saveLogin({ token, saveIn }: Login): void {
  sessionStorage.setItem(SIGNED_OUT_AT, localStorage.getItem(SIGNED_OUT_AT) ?? '');
  saveIn?.setItem(TOKEN, token);
}

/** Another tab may have saved a newer token meanwhile, and that one stays. */
export function forgetLogin({ token }: Login): void {
  for (const storage of [sessionStorage, localStorage])
    if (storage.getItem(TOKEN) === token) storage.removeItem(TOKEN);
}

export function signOutEverywhere(): void {
  localStorage.removeItem(TOKEN);
  localStorage.setItem(SIGNED_OUT_AT, String(Date.now()));
  // A tab is not told of its own writes.
  dispatchEvent(new StorageEvent('storage', { key: SIGNED_OUT_AT }));
}

/** Calls the listener once this tab's token is gone. A page that the browser had suspended hears on its return. */
export function onSignOut(listener: () => void): void {
  const end = (): void => {
    sessionStorage.removeItem(TOKEN);
    listener();
  };
  addEventListener('storage', ({ key }) => key === SIGNED_OUT_AT && end());
  addEventListener('pageshow', ({ persisted }) => persisted && hasSignedOut() && end());
}

const hasSignedOut = (): boolean =>
  (localStorage.getItem(SIGNED_OUT_AT) ?? '') !== (sessionStorage.getItem(SIGNED_OUT_AT) ?? '');
