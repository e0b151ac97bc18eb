const THEME = 'lastword.theme';

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
}

export function toggleTheme(): void {
  const chosen = localStorage.getItem(THEME);
  const isDark = chosen === null ? matchMedia('(prefers-color-scheme: dark)').matches : chosen === 'dark';
  localStorage.setItem(THEME, isDark ? 'light' : 'dark');
  applyTheme();
}
