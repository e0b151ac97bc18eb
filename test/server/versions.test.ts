import { expect, test } from 'vitest';
import { handler } from '../../src/index.js';
import { refusal, serve } from './serve.js';

const JSON_BODY = { 'content-type': 'application/json' };

test('a JSON number keeps its spelling and its digits, so a pair in doubt is refused', async () => {
  const { post, broker } = await serve({ crm: handler(() => {}, { entity: 'id', version: 'n' }) });
  const batch = (version) => `[{"destination":"crm","body":{"id":1},"version":${version}}]`;
  await post('/messages', batch('1.1'), JSON_BODY);
  expect(await post('/messages', batch('1.10'), JSON_BODY)).toMatchObject(
    refusal(409, 'version_mismatch', "'dotted'"),
  );

  const { json } = await post('/destinations/crm/messages', '{"id":2,"n":20260304101500.1234567}', JSON_BODY);
  expect((await broker.get(json.id)).version).toBe('20260304101500.1234567');
});

test('a number that was rounded on its way to a version function is refused', async () => {
  const { post } = await serve({ crm: handler(() => {}, { entity: 'id', version: (body) => body.n }) });
  const answer = await post('/destinations/crm/messages', '{"id":2,"n":20260304101500.1234567}', JSON_BODY);
  expect(answer).toMatchObject(refusal(400, 'invalid_version', 'lost digits'));
});

test('the settings show the format, and the OpenAPI document lists all of them', async () => {
  const { get } = await serve({ crm: handler(() => {}, { versionFormat: 'hex' }) });
  expect((await get('/destinations/crm')).json.settings.versionFormat).toBe('hex');
  const { settings } = (await get('/openapi.json')).json.components.schemas.Destination.properties;
  expect(settings.properties.versionFormat.enum).toEqual(['timestamp', 'decimal', 'dotted', 'hex', 'text']);
});
