import { summarise, whole } from '../harness.js';

const figure = (number) => (Number.isInteger(number) || number >= 100 ? whole(number) : number.toFixed(2));

/** `results` has each contestant's rounds under its name, with Lastword's first. */
export function printRow({ title, columns }, results) {
  const table = [['', ...results.keys()]];
  for (const [key, { label, better }] of Object.entries(columns)) {
    const summaries = [...results.values()].map((rounds) => summarise(rounds.map((round) => round[key])));
    table.push([label, ...summaries.map(({ median }) => figure(median))]);
    if (!better) continue;
    table.push(['', ...summaries.map(({ min, max }) => `(${figure(min)} to ${figure(max)})`)]);
    const [ours, ...theirs] = summaries.map(({ median }) => median);
    const leads = theirs.map((median) => (better === 'higher' ? ours / median : median / ours));
    table.push(['ratio', '', ...leads.map((lead) => `${lead.toFixed(2)}×`)]);
  }
  printTable(title, table);
}

/** `columns` has each column's numbers under its heading, and each number under its label. */
export function printFigures(title, columns) {
  const labels = Object.keys(Object.values(columns)[0]);
  const cells = Object.entries(columns).map(([heading, numbers]) => [
    heading,
    ...labels.map((label) => figure(numbers[label])),
  ]);
  printTable(title, [['', ...labels], ...cells]);
}

/** `table` is a list of columns, of which the first has the labels. */
function printTable(title, table) {
  console.log(`\n${title}`);
  const widths = table.map((cells) => Math.max(...cells.map((cell) => cell.length)));
  for (let line = 0; line < table[0].length; line++) {
    const cells = table.map((cells, column) =>
      cells[line][column === 0 ? 'padEnd' : 'padStart'](widths[column]),
    );
    console.log(`  ${cells.join('  ')}`);
  }
}
