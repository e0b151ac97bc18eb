import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { soap } from '../../src/index.js';
import { Reply } from '../../src/model/reply.js';
import { envelope, soapFault } from '../callbacks/stage.js';
import { run } from '../cli/command.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { expectMarkedErrors } from '../support/types.js';
import { wsdlFile } from './orders-wsdl.js';

const wsdl = fileURLToPath(new URL('../fixtures/wsdl/library.wsdl', import.meta.url));
const NAMESPACES =
  'xmlns="urn:library" xmlns:m="urn:media" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"';
const result = (xml) => envelope(`<lendResponse ${NAMESPACES}>${xml}</lendResponse>`);
const replyOf = (text, ...rest) => new Reply(200, { 'content-type': 'text/xml' }, Buffer.from(text), ...rest);
const read = (xml) => soap({ wsdl }).read(replyOf(result(xml)));

const BOOK =
  '<medium i:type="m:Book" id="9007199254740993"><m:title> 雪国 </m:title><m:pages>175</m:pages><m:author>川端</m:author></medium>';

describe('read', () => {
  test.each([0, 1, 20])(
    'gives an array for an element that may repeat, and comes %i times',
    async (count) => {
      const { medium } = await read(`<granted>true</granted>${BOOK.repeat(count)}`);
      const book = {
        '@xsi:type': 'Book',
        '@id': '9007199254740993',
        title: ' 雪国 ',
        pages: 175,
        author: ['川端'],
      };
      expect(medium).toEqual(Array(count).fill(book));
    },
  );

  test('gives each value its type, and loses no digits', async () => {
    const film = (poster) => `<medium i:type="m:Film" id="1"><m:title/>${poster}</medium>`;
    const xml = `<granted> 0 </granted><days>+14</days><fee currency="EUR">33.00</fee><shelves>1\n 2</shelves>`;
    expect(
      await read(xml + film('<m:poster>b2\ns=</m:poster>') + film('<m:poster i:nil="true"/>')),
    ).toMatchObject({
      granted: false,
      days: 14,
      fee: { '@currency': 'EUR', '#text': '33.00' },
      shelves: [1, 2],
      medium: [{ title: '', poster: Buffer.from('ok') }, { poster: null }],
    });
  });

  test('takes an MTOM attachment for the bytes that it stands for', async () => {
    const include = '<x:Include xmlns:x="http://www.w3.org/2004/08/xop/include" href="cid:a"/>';
    const xml = result(`<medium i:type="m:Film" id="1"><m:poster>${include}</m:poster></medium>`);
    const attachment = { id: 'a', contentType: 'image/png', bytes: Buffer.from([0, 255]) };
    const { medium } = await soap({ wsdl }).read(replyOf(xml, false, [attachment]));
    expect(medium[0].poster).toEqual(attachment.bytes);
  });

  test('keeps what the schema lacks, and leaves out a number that is empty', async () => {
    expect(await read('<granted xmlns="">1</granted><days/><note>a</note><__proto__>b</__proto__>')).toEqual({
      granted: true,
      medium: [],
      note: 'a',
      ['__proto__']: 'b',
    });
  });

  test.each([
    ['<days>soon</days>', /"soon" at lendResponse\/days, which is no int/],
    ['<medium i:type="m:Film"><m:poster>no way!</m:poster></medium>', /which is no base64Binary/],
    ['<days>1</days><days>2</days>', /repeats lendResponse\/days/],
  ])('refuses %s, which would not match its type', (xml, problem) =>
    expect(read(xml)).rejects.toThrow(problem),
  );

  test("refuses another operation's reply", () =>
    expect(soap({ wsdl }).read(replyOf(envelope('<other/>')))).rejects.toThrow(/"other".*"lendResponse"/));

  test('takes the first of an element that a wildcard lets come again', async () => {
    const open = readFileSync(wsdl, 'utf8').replace('<x:element name="shelves"', '<x:any minOccurs="0"/>$&');
    const reply = replyOf(result('<days>1</days><days>1</days>'));
    expect((await soap({ wsdl: wsdlFile(open) }).read(reply)).days).toBe(1);
  });

  test('refuses a fault, and a destination without a WSDL', async () => {
    const fault = replyOf(envelope(soapFault('No.')));
    await expect(soap({ wsdl }).read(fault)).rejects.toThrow(/is a fault/);
    await expect(soap({ url: 'http://127.0.0.1/' }).read(fault)).rejects.toMatchObject({
      code: 'invalid_option',
    });
  });

  test('reads what call returns, and fetches a WSDL once, with the credentials', async () => {
    const service = await receiver(({ method }) => ({
      body: method === 'GET' ? readFileSync(wsdl, 'utf8') : result('<granted>true</granted>'),
    }));
    const library = soap({
      url: service.url,
      wsdl: `${service.url}/?wsdl`,
      auth: { type: 'bearer', token: 'secret' },
    });
    const reply = await (await open({ library })).call('library', '<lend xmlns="urn:library"/>');
    service.requests.length = 0;
    for (let n = 0; n < 2; n++) expect(await library.read(reply)).toEqual({ granted: true, medium: [] });
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer secret']);
  });
});

describe('lastword wsdl', () => {
  test('prints a sample with one branch of a choice, a concrete type, and no endless recursion', async () => {
    expect(JSON.parse((await run(['wsdl', wsdl, 'lend'])).stdout)).toEqual({
      card: 1,
      medium: [{ '@xsi:type': 'Book', '@id': 1, title: 'text', pages: 1, author: ['text'] }],
      until: '2027-01-31',
    });
  });

  test('prints a sample that send takes', async () => {
    const broker = await open({ library: soap({ wsdl }) });
    await broker.destination('library').pause();
    const sample = JSON.parse((await run(['wsdl', wsdl, 'lend', '--json'])).stdout);
    expect((await broker.send('library', sample)).state).toBe('pending');
  });

  test('names the operations for one that it does not know', async () => {
    expect((await run(['wsdl', wsdl, 'borrow'])).stderr).toMatch(/no operation "borrow".*: lend/);
  });

  test('prints types with which a wrong request, or a wrong use of the reply, does not compile', async () => {
    const { stdout } = await run(['wsdl', wsdl, '--types']);
    expect(stdout).not.toContain('\x9b');
    // Inside the project, where `lastword` resolves.
    const cache = fileURLToPath(new URL('../../node_modules/.cache/', import.meta.url));
    mkdirSync(cache, { recursive: true });
    const folder = mkdtempSync(join(cache, 'types-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const compilerOptions = {
      strict: true,
      noEmit: true,
      module: 'preserve',
      target: 'es2022',
      skipLibCheck: true,
    };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    writeFileSync(join(folder, 'library.ts'), stdout);
    writeFileSync(
      join(folder, 'usage.ts'),
      `import { openBroker, soap } from '../../../dist/src/index.js';
      import type { LendReply, LendRequest } from './library.js';
      const library = soap<LendRequest, LendReply>({ wsdl: 'library.wsdl' });
      const broker = await openBroker({ path: 'data', destinations: { library } });
      const reply = await library.read(await broker.call('library', { branch: 'north', 'e-mail': 'a', until: new Date(), medium: [] }));
      await broker.send('library', { medium: [{ '@xsi:type': 'Film', '@id': 1n, title: 'a', poster: null }] });
      await broker.send('library', { medium: [{ '@xsi:type': 'Film', '@id': 1, title: 'a', pages: 1 }] }); // wrong
      await broker.send('library', { medium: [], untill: '2027-01-31' }); // wrong
      await broker.send('library', { card: 1 }); // wrong
      for (const medium of reply.medium) if (medium['@xsi:type'] === 'Book') medium.author.join(medium.pages.toFixed());
      reply.medium[0].pages; // wrong
      reply.days.toFixed(); // wrong
      reply.fee?.['@currency'] === "it's \\\\ 円\\x9b";
      reply.fee?.['@currency'] === 'USD'; // wrong`,
    );
    expectMarkedErrors(pathToFileURL(`${folder}/`));
  });
});
