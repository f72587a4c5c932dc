import { TOOLS, type Tool } from './race.js';
import { type Outcome, secondsOf } from './summary.js';

const [WIDTH, LEFT, TOP, ROW, BAR] = [760, 270, 56, 56, 18];
/** What leaves room for the label after it. */
const LONGEST = 370;
const COLOURS: Record<Tool, string> = { kubeadm: '#9aa4b1', tkadm: '#1f6feb' };

/** @param full the length of kubeadm's bar in every row, since the times differ too much to share a scale */
function row(outcome: Outcome, index: number, full: number): string[] {
  const top = TOP + index * ROW;
  const place = (seconds: number): number => LEFT + Math.round((full * seconds) / secondsOf(outcome, 'kubeadm').median);
  const bars = TOOLS.flatMap((tool, line) => {
    const { median, least, most } = secondsOf(outcome, tool);
    const y = top + line * (BAR + 2);
    return [
      `<rect x="${LEFT}" y="${y}" width="${place(median) - LEFT}" height="${BAR}" fill="${COLOURS[tool]}"/>`,
      `<path d="M${place(least)} ${y + BAR / 2}H${place(most)}" stroke="#1f2328" stroke-width="2"/>`,
      `<text x="${place(most) + 8}" y="${y + 14}">${tool} ${median.toFixed(1)} s</text>`,
    ];
  });
  return [`<text x="${LEFT - 12}" y="${top + 24}" text-anchor="end">${outcome.contest.title}</text>`, ...bars];
}

/** An SVG with a pair of bars for each contest that both tools finished. */
export function chart(outcomes: readonly Outcome[]): string {
  const whole = outcomes.filter((outcome) => TOOLS.every((tool) => secondsOf(outcome, tool).median > 0));
  const shares = whole.flatMap((outcome) =>
    TOOLS.map((tool) => secondsOf(outcome, tool).most / secondsOf(outcome, 'kubeadm').median),
  );
  const height = TOP + whole.length * ROW;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    '<text x="16" y="24" font-size="15" font-weight="bold">Median time, shorter is better</text>',
    `<text x="16" y="42" fill="#59636e">Each row is scaled to kubeadm's time. Lines run from the fastest run to the slowest.</text>`,
    ...whole.flatMap((outcome, index) => row(outcome, index, LONGEST / Math.max(...shares))),
    '</svg>\n',
  ].join('\n');
}
