// Replies captured from real stacks, and other projects' test files. They lie beside the repository, not in it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { replay, service, textsOf, xml } from './service.js';

const SAMPLES = fileURLToPath(new URL('../../../shared/samples', import.meta.url));
const isPresent = existsSync(SAMPLES);
const read = (path) => readFileSync(join(SAMPLES, path));
const list = (folder) => (isPresent ? readdirSync(join(SAMPLES, folder)) : []);

describe.skipIf(!isPresent)('the captured reply', () => {
  const replies = list('wire').filter((file) => file.endsWith('.http') && !file.endsWith('-callback.http'));

  test.each(replies)('%s is read as its index says', async (file) => {
    const rows = String(read('wire/INDEX.tsv'))
      .split('\n')
      .map((line) => line.split('\t'));
    const expected = rows.find(([name]) => name === file)[3].replace(/ RelatesTo=.*/, '');
    const { state, fault, reply, attempts, now } = await replay(read(`wire/${file}`), {
      oneWay: file.includes('oneway') || undefined,
    });
    const [{ outcome, code, nextAt }] = attempts;

    if (expected.startsWith('fault')) {
      const codes = [fault.code, ...(fault.subcodes ?? [])].join('/');
      expect(`fault code=${codes} reason=${fault.reason.replace(/\s+/g, ' ')}`).toBe(expected);
      expect(fault.kind).toBe('rejected');
    } else if (expected.startsWith('result')) {
      expect(state).toBe('delivered');
      expect(reply.text()).toMatch(new RegExp(`Body><(\\w+:)?${expected.split('=')[1]}\\b`));
      expect(reply.payload()).toEqual({ return: expect.stringMatching(/^(ok:|AAECAwQF)/) });
    } else if (expected.startsWith('accepted')) {
      expect([state, reply.payload()]).toEqual(['delivered', {}]);
    } else {
      const [, status] = /^http error (\d+)/.exec(expected) ?? [];
      const kind = /unknown/.test(expected) ? 'unknown' : /retry/.test(expected) ? 'transient' : 'rejected';
      expect([outcome, code]).toEqual([kind, status ? `HTTP ${status}` : 'unreadable_reply']);
      expect(state).toBe(kind === 'rejected' ? 'faulted' : 'retrying');
      if (expected.endsWith('after 120s')) expect(nextAt - now).toBe(120_000);
    }
  });
});

describe.skipIf(!isPresent)('the public file', () => {
  const rejected = (code, reason, more = {}) => ({
    fault: { kind: 'rejected', ...(code && { code }), reason: expect.stringMatching(reason), ...more },
  });
  const refused = (cause) => ({ fault: { code: 'unreadable_reply', reason: expect.stringMatching(cause) } });
  const delivered = (payload, attachments = []) => ({ state: 'delivered', payload, attachments });
  const png = delivered({ '#text': expect.stringMatching(/^iVBORw0KGgo/) }, ['image/png']);
  const [deletion, price] = [delivered({ maxCount: '42' }), delivered({ symbol: 'DIS' })];
  const encoded = delivered({ accountNo: expect.stringMatching(/^\s*1001$/) });

  const REPLIES = {
    'axis2-wsa-fault-soap11.xml': rejected('wsa:InvalidAddressingHeader', /^A header representing/),
    'axis2-wsa-fault-soap12.xml': rejected('soapenv:Sender', /^A header representing/, {
      subcodes: ['wsa:InvalidAddressingHeader'],
      detail: { ProblemHeaderQName: 'wsa:To' },
    }),
    'axis2-wsa-final.xml': encoded,
    'axis2-wsa-submission.xml': encoded,
    'cxf-test-soap-12-fault-detail.xml': rejected('soap:Receiver', /^Simulated failure$/),
    'cxf-test-soap-fault-detail.xml': rejected('soap:Server', /fault string$/, {
      detail: { errorcode: '3' },
    }),
    'nodesoap-commented-envelope.xml': delivered({
      DummyResult: { DummyList: { DummyElement: { '@language': 'en-US' } } },
    }),
    // Its lines end in LF, where MIME has CRLF.
    'nodesoap-mtom-response.txt': refused(/CRLF/),
    'nodesoap-netsuite-fault.xml': rejected('soapenv:Server.userException', /invalid email/, {
      detail: { invalidCredentialsFault: { code: 'INVALID_LOGIN_CREDENTIALS' } },
    }),
    'savon-another_soap_fault.xml': rejected('ERR_NO_SESSION', /^Wrong session message$/),
    'savon-empty_soap_fault.xml': rejected(undefined, /no reason/, {
      detail: { soapVal: { ERRNO: '80:1289245853:55' } },
    }),
    'savon-soap_fault.xml': rejected('soap:Server', /^Fault occurred/),
    'savon-soap_fault12.xml': rejected('soap:Sender', /^Sender Timeout$/, { subcodes: ['m:MessageTimeout'] }),
    'savon-soap_fault_funky.xml': rejected('42', /^The Answer/),
    'spring-soap11-attachment.bin': delivered({}, ['image/jpeg']),
    'spring-soap11-mtom.bin': png,
    'spring-soap12-mtom.bin': png,
    'spring-soap11-utf16-be-bom.xml': price,
    'spring-soap11-utf16-le-bom.xml': price,
    'spring-soap11-utf8-bom.xml': price,
    'spring-wsa10-request-fault-to.xml': deletion,
    'spring-wsa10-valid.xml': deletion,
    'spring-wsa200408-valid.xml': deletion,
    'spring-wsa10-response-anonymous.xml': delivered({}),
    'spring-wsa200408-response-anonymous.xml': delivered({}),
    'spring-wsa10-response-no-message-id.xml': rejected('env:Sender', /^A required header/),
    'spring-wsa200408-response-no-message-id.xml': rejected('env:Sender', /^A required message/),
    'w3c-soap12-ResT12.xml': rejected('env:MustUnderstand', /^Header not understood$/),
    'w3c-soap12-ResT23.xml': rejected('env:Sender', /not boolean$/),
    'w3c-soap12-ResT24.xml': rejected('env:VersionMismatch', /^Wrong Version$/),
    // Its namespace lacks the last slash.
    'w3c-soap12-ResT30.xml': refused(/soap\/envelope", not a SOAP envelope/),
    'w3c-soap12-ResT63.xml': rejected('env:Sender', /^Not a valid country code$/),
  };

  const OPERATIONS = [
    ['ManageIdentifiedStocksIn', 'MaintainBundle', true],
    ['ManageIdentifiedStocksIn', 'CheckMaintainBundle', true],
    ['ManageProductionLotsIn', 'MaintainBundle_V1', true],
    ['QueryIdentifiedStocksIn', 'QueryByElements', false],
  ];

  function contentTypeOf(file, bytes) {
    if (file.endsWith('.txt')) return JSON.parse(read('public/nodesoap-mtom-headers.json'))['content-type'];
    return file.endsWith('.bin') ? `multipart/related; boundary="${/^--(.*)/.exec(bytes)[1]}"` : 'text/xml';
  }

  test('has an expectation here, whichever it is', () => {
    const known = [...Object.keys(REPLIES), ...OPERATIONS.map(([name]) => `sap-byd-${name}.wsdl`)];
    expect(
      list('public')
        .filter((file) => !known.includes(file))
        .sort(),
    ).toEqual(['SOURCES.tsv', 'nodesoap-mtom-headers.json', 'wsdl']);
  });

  test.each(Object.entries(REPLIES))(
    '%s is read rightly, or refused with a cause',
    async (file, expected) => {
      const bytes = read(`public/${file}`);
      const { state, fault, reply } = await (
        await service({}, [xml(bytes, 200, contentTypeOf(file, bytes))])
      ).settle();
      const attachments = reply?.attachments.map(({ contentType }) => contentType);
      expect({ state, fault, attachments, payload: fault ? undefined : reply.payload() }).toMatchObject(
        expected,
      );
    },
  );

  test.each(OPERATIONS)('for %s describes %s, idempotent: %s', async (name, operation, idempotent) => {
    const wsdl = join(SAMPLES, `public/sap-byd-${name}.wsdl`);
    const { erp, settle } = await service(
      { wsdl, operation, action: undefined, retry: { delayMs: 0, attempts: 2 } },
      [500],
    );
    const { key } = await settle({});
    const [request] = erp.requests;
    expect(request.headers.soapaction).toBe(`"http://sap.com/xi/A1S/Global/${name}/${operation}Request"`);
    expect(request.body).toMatch(/Body><\w+:\w+ xmlns:\w+="http:\/\/sap\.com\/xi\/SAPGlobal20\/Global">/);
    expect(erp.requests.map((each) => textsOf(each, 'UUID', ''))).toEqual(idempotent ? [[key], [key]] : [[]]);
    expect(request.body.includes('<BasicMessageHeader><UUID>')).toBe(idempotent);
  });
});
