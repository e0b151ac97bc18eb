import type { Plan } from './plan.js';

/**
 * The message machine is placed by hand, since a layout that makes room for all its edges alike hides the usual way.
 * That way runs from left to right, and the states in which a message settles are the last column.
 */
export const messagePlan: Plan = {
  width: 1110,
  height: 520,
  states: {
    pending: { at: [90, 190], weight: 'main' },
    sending: { at: [370, 190], weight: 'main' },
    retrying: { at: [370, 330], weight: 'main' },
    awaiting: { at: [660, 120], weight: 'plain' },
    superseded: { at: [960, 50], weight: 'main' },
    delivered: { at: [960, 190], weight: 'main' },
    faulted: { at: [960, 330], weight: 'main' },
    cancelled: { at: [960, 470], weight: 'plain' },
  },
  edges: {
    'pending sending': ['main', '146,190 314,190', [230, 190]],
    'sending delivered': ['main', '426,190 904,190', [570, 190]],
    'sending retrying': ['main', '340,222 340,298', [340, 260]],
    'retrying sending': ['main', '400,298 400,222', [400, 260]],
    'sending faulted': ['main', '426,208 520,208 520,314 904,314', [520, 268]],
    'sending awaiting': ['plain', '426,172 470,172 470,120 604,120', [537, 120]],
    'awaiting delivered': ['plain', '716,120 850,120 850,172 904,172', [790, 120]],
    'faulted pending': ['plain', '930,362 930,404 110,404 110,222', [620, 404]],

    'pending superseded': ['folded', '90,158 90,50 904,50', [90, 105]],
    'retrying superseded': ['folded', '314,314 280,314 280,50 904,50', [280, 105]],
    'sending superseded': ['folded', '370,158 370,50 904,50', [370, 105]],
    'awaiting superseded': ['folded', '660,88 660,50 904,50', [660, 70]],
    'faulted superseded': ['folded', '1016,330 1064,330 1064,50 1016,50', [1064, 260]],

    'pending cancelled': ['folded', '70,222 70,470 904,470', [70, 437]],
    'sending cancelled': ['folded', '314,208 296,208 296,470 904,470', [296, 437]],
    'retrying cancelled': ['folded', '370,362 370,470 904,470', [370, 437]],
    'awaiting cancelled': ['folded', '716,138 740,138 740,470 904,470', [740, 437]],
    'faulted cancelled': ['folded', '980,362 980,438', [980, 398]],

    'pending faulted': ['folded', '146,208 200,208 200,384 870,384 870,346 904,346', [200, 290]],
    'retrying faulted': ['folded', '426,346 904,346', [805, 346]],
    'awaiting faulted': ['folded', '690,152 690,314 904,314', [690, 272]],
    'awaiting retrying': ['folded', '630,152 630,330 426,330', [630, 272]],
    'retrying delivered': ['folded', '426,314 470,314 470,232 850,232 850,208 904,208', [795, 232]],
    'faulted delivered': ['folded', '960,298 960,222', [960, 262]],
  },
  stubs: [
    { text: 'from any state', points: '750,50 904,50', at: [826, 50] },
    { text: 'from any state', points: '750,470 904,470', at: [826, 470] },
  ],
};

/** The colours of the states that stand out. */
export const TONES = Object.entries({
  pending: '#7470f0',
  sending: '#2f8ae8',
  retrying: '#d08a1e',
  delivered: '#22a566',
  faulted: '#e04a5a',
  superseded: '#7a849c',
});
