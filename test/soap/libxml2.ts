// libxml2 as the judge of what we write.
import { XmlBufferInputProvider, XmlDocument, XsdValidator, xmlRegisterInputProvider } from 'libxml2-wasm';
import { toPayload, withoutSpecials } from '../../src/model/payload.js';
import { finishNow } from '../../src/model/work.js';
import { objectOf } from '../../src/transports/soap/body.js';
import { writeRequest } from '../../src/transports/soap/objects/request.js';
import { escapeAttribute } from '../../src/xml/write.js';

const XSD = 'http://www.w3.org/2001/XMLSchema';
const files = new XmlBufferInputProvider({});
xmlRegisterInputProvider(files);

/** What an object becomes for a request, as `send` checks it. */
export function written(object, request) {
  const stored = finishNow(objectOf(toPayload(withoutSpecials(object, true))));
  return finishNow(writeRequest(stored, request, false));
}

/** Compiles schemas, given as text by file name. The first imports the others. `errorsIn` lists a document's faults. */
export function validatorOf(schemas) {
  for (const [name, text] of Object.entries(schemas)) files.addBuffer(name, Buffer.from(text));
  const [[url, text]] = Object.entries(schemas);
  const source = XmlDocument.fromString(text, { url });
  const validator = XsdValidator.fromDoc(source);
  return {
    errorsIn(xml) {
      const document = XmlDocument.fromString(xml);
      try {
        validator.validate(document);
        return [];
      } catch (error) {
        return error.details.map(({ message }) => message.trim());
      } finally {
        document.dispose();
      }
    },
    dispose() {
      validator.dispose();
      source.dispose();
    },
  };
}

/** The same for a WSDL's schemas, which need not say where the others are. Each namespace gets a file that includes its own. */
export function validatorOfWsdl({ schemas }) {
  const namespaces = [...new Set(schemas.map(({ namespace }) => namespace))];
  const attribute = (name, value) => (value ? ` ${name}="${escapeAttribute(value)}"` : '');
  const importsFor = (own) =>
    namespaces
      .map((uri, n) =>
        uri === own
          ? ''
          : `<import xmlns="${XSD}"${attribute('namespace', uri)} schemaLocation="n${n}.xsd"/>`,
      )
      .join('');
  const schema = (uri, content) =>
    `<schema xmlns="${XSD}"${attribute('targetNamespace', uri)}>${content}</schema>`;
  const all = { 'all.xsd': schema('urn:all', importsFor('urn:all')) };
  for (const [n, uri] of namespaces.entries()) {
    const includes = schemas.map(({ namespace }, s) =>
      namespace === uri ? `<include schemaLocation="s${s}.xsd"/>` : '',
    );
    all[`n${n}.xsd`] = schema(uri, includes.join(''));
  }
  for (const [s, { root, namespace }] of schemas.entries())
    all[`s${s}.xsd`] = serialise(root, importsFor(namespace));
  return validatorOf(all);
}

function serialise({ local, attributes, children, scope }, first = '') {
  if (/^(import|include|annotation)$/.test(local)) return '';
  const pairs = [...attributes].filter(([name]) => !name.includes(':'));
  for (const prefix in scope) pairs.push([`xmlns${prefix && `:${prefix.slice(0, -1)}`}`, scope[prefix]]);
  const rest = pairs.map(([name, value]) => ` ${name}="${escapeAttribute(value)}"`).join('');
  return `<_:${local} xmlns:_="${XSD}"${rest}>${first}${children.map((child) => serialise(child)).join('')}</_:${local}>`;
}
