import { render } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { LiveContext } from './hooks.js';
import { Live } from './live.js';
import { applyTheme, forgetToken, savedToken } from './preferences.js';
import { Shell } from './shell.js';
import { SignIn } from './views/sign-in.js';

function Console() {
  const [token, setToken] = useState(savedToken);
  const [problem, setProblem] = useState<string>();
  const signOut = (reason?: string): void => {
    forgetToken();
    setProblem(reason);
    setToken(undefined);
  };
  const live = useMemo(() => (token === undefined ? undefined : new Live(token, signOut)), [token]);

  if (!live) return <SignIn problem={problem} onToken={setToken} />;
  return (
    <LiveContext.Provider value={live}>
      <Shell />
    </LiveContext.Provider>
  );
}

// An address that differs only in its fragment loads no page, so a pasted `#token=` would go unread.
addEventListener('hashchange', () => location.hash.startsWith('#token=') && location.reload());
applyTheme();
render(<Console />, document.body);
