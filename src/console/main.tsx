import { render } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { LiveContext } from './hooks.js';
import { Live } from './live.js';
import { findLogins, forgetLogin, type Login, onSignOut, saveLogin } from './session.js';
import { Shell } from './shell.js';
import { applyTheme } from './theme.js';
import { SignIn } from './views/sign-in.js';

interface Session {
  /** The first is in use. The next takes its place if the broker refuses it. */
  logins: Login[];
  refusal?: string;
}

function Console() {
  const [session, setSession] = useState<Session>(() => ({ logins: findLogins() }));
  const live = useMemo(() => connectAs(session, setSession), [session]);
  useLayoutEffect(() => () => live?.close(), [live]);
  useLayoutEffect(() => onSignOut(() => setSession({ logins: [] })), []);

  if (!live) return <SignIn problem={session.refusal} onLogin={(login) => setSession({ logins: [login] })} />;
  return (
    <LiveContext.Provider value={live}>
      <Shell />
    </LiveContext.Provider>
  );
}

function connectAs({ logins, refusal }: Session, replace: (session: Session) => void): Live | undefined {
  const [login, ...others] = logins;
  if (!login) return undefined;
  const live = new Live(login.token, {
    accepted() {
      saveLogin(login);
      if (refusal)
        live.notify({ text: `${refusal} You are signed in with the one that was saved.`, failed: true });
    },
    refused(reason) {
      forgetLogin(login);
      replace({ logins: others, refusal: reason });
    },
  });
  return live;
}

// An address that differs only in its fragment loads no page, so a pasted `#token=` would go unread.
addEventListener('hashchange', () => location.hash.startsWith('#token=') && location.reload());
applyTheme();
render(<Console />, document.body);
