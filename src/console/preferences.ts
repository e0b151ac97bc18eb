const THEME = 'lastword.theme';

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
