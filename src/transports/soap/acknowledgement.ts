import { z } from 'zod';
import { invalidBody } from '../../model/payload.js';
import { outline } from '../../xml/outline.js';
import { fragmentXml, readOption } from './fragment.js';

/** Parses the `acknowledgement` option into the XML of its payload. */
export const acknowledgementOption = z.unknown().transform((given, context) =>
  readOption(context, () => {
    const xml = fragmentXml(given);
    if (xml && outline(xml).version)
      throw invalidBody("is a whole envelope. Give only the Body's content, so that it suits any sender");
    return xml;
  }),
);
