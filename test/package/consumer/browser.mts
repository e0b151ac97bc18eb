import { connect } from 'lastword/client';

const client = connect({ url: new URL('/lastword', location.href), token: 'secret' });
for await (const { to } of client.transitions()) document.title = to;

// @ts-expect-error: the client brings no Node.js types into a page
process.exit();
