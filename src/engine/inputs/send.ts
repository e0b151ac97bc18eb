import { footprintOf, type Submission } from '../../input/submission.js';
import { mapBatch, unknownMessage } from '../../model/errors.js';
import type { Receipt } from '../../model/message.js';
import type { WorkingSet } from '../base/working-set.js';
import { digestOf } from '../loop/admission.js';
import type { Input, Runtime } from '../loop/runtime.js';

/** Accepts all of the messages, or refuses them all. */
export function accept(submissions: Submission[], arePromised = false): Input<Receipt[]> {
  const digests = submissions.map(digestOf);
  return {
    bytes: submissions.reduce((sum, each) => sum + footprintOf(each), 0),
    declare({ admission }, needs) {
      for (const [index, submission] of submissions.entries()) {
        admission.declare(submission, digests[index], needs);
        if (isAnId(submission.relatesTo) && !submission.relatedKey) needs.id(submission.relatesTo);
      }
    },
    decide({ admission, acceptor, data }) {
      const related = mapBatch(submissions, (submission) => withRelatedKey(submission, data));
      admission.check(related, digests, arePromised);
      return related.map((submission, index) => acceptor.accept(submission, digests[index]));
    },
  };
}

/** For messages of the broker's own making, which may be other partitions'. `alongside` shares their commit. */
export function acceptOrForward(submissions: Submission[], alongside: () => void): Input<void> {
  const own = accept(submissions);
  const areOwn = ({ placement }: Runtime): boolean =>
    !placement || submissions.every((each) => placement.owns(each));
  return {
    bytes: own.bytes,
    declare(runtime, needs) {
      if (areOwn(runtime)) own.declare?.(runtime, needs);
    },
    decide(runtime) {
      if (areOwn(runtime)) own.decide(runtime);
      else for (const submission of submissions) runtime.placement?.forward(submission);
      alongside();
    },
  };
}

/** Refuses what `accept` would, but accepts nothing. Gives the receipts of those that are repeats. */
export function rehearse(submissions: Submission[]): Input<(Receipt | undefined)[]> {
  return {
    declare: accept(submissions).declare,
    decide({ admission, acceptor, data }) {
      const related = mapBatch(submissions, (submission) => withRelatedKey(submission, data));
      admission.check(related, submissions.map(digestOf));
      return submissions.map((submission) => acceptor.repeatedBy(submission));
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
  const key = submission.relatedKey ?? data.recordOf(relatesTo)?.key;
  if (key === undefined) throw unknownMessage(relatesTo);
  return { ...submission, relatesTo: key };
}
