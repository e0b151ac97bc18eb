// Other projects' test files. They are not ours to copy, so these tests skip unless they lie beside the repository.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { service, textsOf, xml } from './service.js';

const FOLDER = fileURLToPath(new URL('../../../shared/samples/public', import.meta.url));
const read = (file) => readFileSync(join(FOLDER, file));

describe.skipIf(!existsSync(FOLDER))("other projects' files, which are not in this repository", () => {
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
    if (file.endsWith('.txt')) return JSON.parse(read('nodesoap-mtom-headers.json'))['content-type'];
    return file.endsWith('.bin') ? `multipart/related; boundary="${/^--(.*)/.exec(bytes)[1]}"` : 'text/xml';
  }

  test('each reply is read rightly, or refused with a cause', async () => {
    const known = [...Object.keys(REPLIES), ...OPERATIONS.map(([name]) => `sap-byd-${name}.wsdl`)];
    const others = readdirSync(FOLDER).filter((file) => !known.includes(file));
    expect(others.sort()).toEqual(['SOURCES.tsv', 'nodesoap-mtom-headers.json', 'wsdl']);

    for (const [file, expected] of Object.entries(REPLIES)) {
      const bytes = read(file);
      const { broker, settle } = await service({}, [xml(bytes, 200, contentTypeOf(file, bytes))]);
      const { state, fault, reply } = await settle();
      const attachments = reply?.attachments.map(({ contentType }) => contentType);
      const payload = fault ? undefined : reply.payload();
      expect.soft({ state, fault, attachments, payload }, file).toMatchObject(expected);
      await broker.close();
    }
  }, 120_000);

  test("SAP's WSDLs give each operation its action, and say whether it is idempotent", async () => {
    for (const [name, operation, idempotent] of OPERATIONS) {
      const wsdl = join(FOLDER, `sap-byd-${name}.wsdl`);
      const { erp, settle } = await service(
        { wsdl, operation, action: undefined, retry: { delayMs: 0, attempts: 2 } },
        [500],
      );
      const { key } = await settle({});
      const [request] = erp.requests;
      expect(request.headers.soapaction).toBe(`"http://sap.com/xi/A1S/Global/${name}/${operation}Request"`);
      expect(request.body).toMatch(/Body><\w+:\w+ xmlns:\w+="http:\/\/sap\.com\/xi\/SAPGlobal20\/Global">/);
      expect(
        erp.requests.map((each) => textsOf(each, 'UUID', '')),
        operation,
      ).toEqual(idempotent ? [[key], [key]] : [[]]);
      expect(request.body.includes('<BasicMessageHeader><UUID>'), operation).toBe(idempotent);
    }
  });
});
