import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { findProgram, freePort, HOST, serverFolder } from '../postgres/processes.js';
import { fixture } from '../support/secure-receiver.js';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

/** The `location` block that the manual gives, for a broker on this port. */
export function documentedLocation(port) {
  const manual = readFileSync(new URL('../../docs/console.md', import.meta.url), 'utf8');
  return /```nginx\n(.*?)```/s.exec(manual)[1].replace('7447', port);
}

/** Starts nginx with TLS on loopback, and resolves with its origin. `location` goes into its one server. */
export async function startNginx(location) {
  const program = findProgram('nginx', 'nginx', ['/usr/sbin']);
  const [port, folder] = [await freePort(), serverFolder('SIGTERM')];
  onTestFinished(folder.remove);
  const config = `
    daemon off;
    pid nginx.pid;
    error_log stderr notice;
    events {}
    http {
      access_log off;
      ${TEMP_PATHS.map((name) => `${name}_temp_path ${name};`).join('\n')}
      server {
        listen ${HOST}:${port} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server-key.pem;
        ${location}
      }
    }`;
  writeFileSync(join(folder.path, 'nginx.conf'), config);
  for (const name of ['server.pem', 'server-key.pem']) writeFileSync(join(folder.path, name), fixture(name));
  await folder.launch(
    program,
    ['-p', folder.path, '-c', 'nginx.conf', '-e', 'stderr'],
    'start worker process',
  );
  return `https://${HOST}:${port}`;
}
