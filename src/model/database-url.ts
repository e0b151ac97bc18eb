export const isDatabaseUrl = (given: unknown): boolean =>
  typeof given === 'string' && /^postgres(ql)?:\/\//i.test(given);
