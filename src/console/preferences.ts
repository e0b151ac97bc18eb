// Brokers under different prefixes of one origin each have a token of their own.
const TOKEN = `lastword.token:${location.pathname}`;
const THEME = 'lastword.theme';

/**
 * The token, if there is one. A token in the URL's fragment is saved and removed from there, so that links can be
 * shared.
 */
export function savedToken(): string | undefined {
  const given = /^#token=([\x21-\x7e]+)$/.exec(location.hash)?.[1];
  if (given) {
    saveToken(given, false);
    history.replaceState(null, '', location.pathname);
  }
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN) ?? undefined;
}

export function saveToken(token: string, remember: boolean): void {
  (remember ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function forgetToken(): void {
  sessionStorage.removeItem(TOKEN);
  localStorage.removeItem(TOKEN);
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
}

export function toggleTheme(): void {
  const isDark =
    (localStorage.getItem(THEME) ?? (matchMedia('(prefers-color-scheme: dark)').matches && 'dark')) ===
    'dark';
  localStorage.setItem(THEME, isDark ? 'light' : 'dark');
  applyTheme();
}
