import type { Login } from '../session.js';

export function SignIn({
  problem,
  onLogin,
}: {
  problem: string | undefined;
  onLogin: (login: Login) => void;
}) {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const token = String(form.get('token')).trim();
    onLogin({ token, saveIn: form.has('remember') ? localStorage : sessionStorage });
  };
  return (
    <main class="sign-in">
      <form class="panel" onSubmit={submit}>
        <h1 class="brand">
          <img src="icon.svg" alt="" width="32" height="32" />
          Lastword
        </h1>
        <label>
          Token
          <input
            name="token"
            type="password"
            required
            pattern="\s*[!-~]+\s*"
            autocomplete="current-password"
            ref={(input) => input?.focus()}
          />
        </label>
        <p class="muted">
          The one that <code>listen()</code> returned, or <code>lastword serve</code> printed.
        </p>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        <label class="inline">
          <input name="remember" type="checkbox" /> Remember it on this device
        </label>
        <button type="submit" class="primary">
          Open the console
        </button>
      </form>
    </main>
  );
}
