import { footprintOf, type Submission } from '../../input/submission.js';
import { mapBatch, unknownMessage } from '../../model/errors.js';
import type { Receipt } from '../../model/message.js';
import type { WorkingSet } from '../base/working-set.js';
import { digestOf } from '../loop/admission.js';
import type { Input } from '../loop/runtime.js';

/** Accepts all of the messages, or refuses them all. `alongside` makes a change that has to share their commit. */
export function accept(submissions: Submission[], alongside?: () => void): Input<Receipt[]> {
  const digests = submissions.map(digestOf);
  return {
    bytes: submissions.reduce((sum, each) => sum + footprintOf(each), 0),
    declare({ admission }, needs) {
      for (const [index, submission] of submissions.entries()) {
        admission.declare(submission, digests[index], needs);
        if (isAnId(submission.relatesTo)) needs.id(submission.relatesTo);
      }
    },
    decide({ admission, intake, data }) {
      const related = mapBatch(submissions, (submission) => withRelatedKey(submission, data));
      admission.check(related, digests);
      const receipts = related.map((submission, index) => intake.accept(submission, digests[index]));
      alongside?.();
      return receipts;
    },
  };
}

/** With a colon it is a URI, which is passed on as it is. */
export const isAnId = (relatesTo: string | undefined): relatesTo is string =>
  relatesTo !== undefined && !relatesTo.includes(':');

/** A follow-on operation names a message by its id, and the receiver knows that message by its wire key. */
function withRelatedKey(submission: Submission, data: WorkingSet): Submission {
  const { relatesTo } = submission;
  if (!isAnId(relatesTo)) return submission;
  const related = data.recordOf(relatesTo);
  if (!related) throw unknownMessage(relatesTo);
  return { ...submission, relatesTo: related.key };
}
