/** A request was not made, and trying again would change nothing. Its message faults, and can be redriven. */
export class Unsendable extends Error {
  readonly code: 'invalid_url' | 'invalid_method' | 'address_not_public';

  constructor(code: Unsendable['code'], reason: string) {
    super(reason);
    this.code = code;
  }

  get outcome(): { kind: 'rejected'; code: string; reason: string } {
    return { kind: 'rejected', code: this.code, reason: this.message };
  }
}
