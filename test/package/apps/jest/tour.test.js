test("every entry point, and what it loads on demand, works in Jest's sandbox", async () => {
  const log = jest.spyOn(console, 'log').mockImplementation(() => {});
  await require('./require.cjs');
  expect(JSON.parse(log.mock.lastCall[0])).toEqual(require('./tour.json'));
});
