/** Gives the URL of the proxy for an origin, or nothing if the origin is reached directly. */
export type ProxyFor = (origin: URL) => string | undefined;

/** Reads `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. Throws if a proxy's address is unusable. */
export function proxiesInEnvironment(): ProxyFor {
  const http = proxyIn('http_proxy');
  const https = proxyIn('https_proxy') ?? http;
  const exempt = (process.env.no_proxy ?? process.env.NO_PROXY ?? '')
    .toLowerCase()
    .split(/[,\s]+/)
    .filter(Boolean)
    .map((entry) => entry.replace(/^\*?\./, ''));

  return ({ protocol, hostname, port }) => {
    const isSecure = protocol === 'https:';
    // A URL puts an IPv6 address in brackets, and `NO_PROXY` usually does not.
    const bare = hostname.replace(/^\[|\]$/g, '');
    const spellings = [hostname, bare, `${hostname}:${port || (isSecure ? 443 : 80)}`];
    const covers = (entry: string): boolean =>
      entry === '*' || spellings.some((host) => host === entry || host.endsWith(`.${entry}`));
    if (exempt.some(covers)) return undefined;
    return isSecure ? https : http;
  };
}

/** As for curl, a bare `host:port` is an HTTP proxy. */
function proxyIn(variable: string): string | undefined {
  const name = process.env[variable] === undefined ? variable.toUpperCase() : variable;
  const value = process.env[name]?.trim();
  if (!value) return undefined;
  const url = value.includes('://') ? value : `http://${value}`;
  // The value is not shown, since it may hold a password.
  if (!URL.canParse(url)) throw new Error(`${name} is neither a URL nor host:port.`);
  return url;
}
