import { describe, expect, test } from 'vitest';
import { namesCredential } from '../../src/transports/soap/credential-names.js';
import { envelope, result, service, xml } from './service.js';

const isNamed = (path) => namesCredential(...path.split('/').reverse());

test.each(
  `Password pwd userpassword PASSWORD2 PasswordHash wsse:Password client_secret APIKey apikey UserKey AccountPin
  sessionId SESSIONID Session/Id SessionHeader/ID Token/Id Auth/Value AuthToken LicenseKey @token`.split(
    /\s+/,
  ),
)('%s names a credential', (path) => expect(isNamed(path)).toBe(true));

test.each(
  `PassengerNo SessionMode bypassCache Bypass Shipping Author TokenType PasswordExpiry OrderKey ClientCode
  SupportTicket Order/Id Auth/UserId Auth/Branch`.split(/\s+/),
)('%s names none', (path) => expect(isNamed(path)).toBe(false));

describe('an echo of soapHeaders in a result', () => {
  const echoed = async (soapHeaders, text) => {
    const { settle } = await service({ soapHeaders }, [result(`<echo>${text}</echo>`)]);
    return (await settle()).reply.payload().echo;
  };

  test.each([
    '<Session><Id>98761234</Id></Session>',
    '<Auth><UserKey>98761234</UserKey></Auth>',
    '<Auth><AccountPin>98761234</AccountPin></Auth>',
    '<Token value="98761234"/>',
  ])('is blanked for %s', async (header) => expect(await echoed(header, '98761234')).toBe('REDACTED'));

  test.each([
    '<Trip><PassengerNo>Amsterdam</PassengerNo></Trip>',
    '<Context><SessionMode>Amsterdam</SessionMode></Context>',
    '<Auth><Password>open sesame</Password><Branch>Amsterdam</Branch></Auth>',
  ])('stays for %s', async (header) => expect(await echoed(header, 'Amsterdam')).toBe('Amsterdam'));
});

test('a fault is stored without what stands near a credential', async () => {
  const echo = xml(envelope('<e:Fault><faultstring>Not open sesame</faultstring></e:Fault>'), 500);
  const { settle } = await service({ soapHeaders: '<Auth><Phrase>open sesame</Phrase></Auth>' }, [echo]);
  const { fault, reply, attempts } = await settle();
  expect(fault.reason).toBe('Not REDACTEDXXX');
  expect(reply.text() + JSON.stringify(attempts)).not.toContain('sesame');
});

describe('while the WSDL cannot be had', () => {
  const send = async (body) => {
    const { erp } = await service({}, [503]);
    const { broker } = await service({ wsdl: erp.url, operation: 'submit', retry: false });
    return broker.send('erp', body);
  };

  test.each([
    { user: 'ann', password: 'p' },
    { user: { name: 'ann', password: 'p' }, notify: true },
    { credentials: { password: 'p' }, order: 1 },
    { SessionHeader: { locale: 'de' } },
  ])('%j is accepted', async (body) => expect(await send(body)).toHaveProperty('id'));

  test.each([
    { AuthHeader: { pwd: 'p' } },
    { AuthHeader: { Password: { '@Type': 'text', '#text': 'p' } } },
    { SecurityHeader: [{ '@apiKey': 'k' }] },
  ])('%j is refused', (header) => expect(send({ id: 1, ...header })).rejects.toThrow(/soapHeaders/));
});
