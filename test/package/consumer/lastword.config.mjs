import { defineConfig, handler } from 'lastword';

export default defineConfig({ path: 'data/served', destinations: { echo: handler(({ body }) => body) } });
